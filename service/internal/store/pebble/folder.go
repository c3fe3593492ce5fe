package pebble

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	// format is raised whenever an earlier release would misread the folder, or drop part of it.
	format       = 1
	formatPrefix = "berth data folder, format "

	formatFile = "FORMAT"
	// newFormatFile becomes formatFile once the database exists. Until then a crash has lost
	// nothing, and a missing database is not damage.
	newFormatFile = "FORMAT.new"
	databaseDir   = "db"
)

// prepareFolder checks that dir is a data folder that this release can read. If it is empty or
// absent it begins to make it one, and reports that it is fresh.
func prepareFolder(dir string) (fresh bool, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, unusable(dir, err)
	}
	var stranger string
	for _, entry := range entries {
		switch name := entry.Name(); name {
		case formatFile:
			return false, checkFormat(dir)
		case newFormatFile:
			fresh = true
		case "lost+found": // the folder is the root of a volume
		default:
			stranger = name
		}
	}
	if stranger != "" && !fresh {
		return false, fmt.Errorf("%s is not a berth data folder: it holds %q but no %s file; name an empty or new folder",
			dir, stranger, formatFile)
	}
	err = os.MkdirAll(dir, 0o700)
	if err == nil {
		err = writeSynced(filepath.Join(dir, newFormatFile), formatPrefix+strconv.Itoa(format)+"\n")
	}
	if err == nil {
		err = os.MkdirAll(filepath.Join(dir, databaseDir), 0o700)
	}
	if err != nil {
		return false, unusable(dir, err)
	}
	return true, nil
}

func checkFormat(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil {
		return unusable(dir, err)
	}
	line, _, _ := strings.Cut(string(text), "\n")
	number, ours := strings.CutPrefix(line, formatPrefix)
	found, err := strconv.Atoi(number)
	switch {
	case !ours || err != nil || found < 1:
		return fmt.Errorf("%s is not a berth data folder, or its %s file is damaged; name an empty or new folder, or restore this one from a copy",
			dir, formatFile)
	case found > format:
		return fmt.Errorf("data folder %s is from a newer release of berth: it has format %d, and this release reads up to %d; run the newer release",
			dir, found, format)
	}
	return nil
}

// finishFolder marks a fresh folder as whole.
func finishFolder(dir string) error {
	if err := os.Rename(filepath.Join(dir, newFormatFile), filepath.Join(dir, formatFile)); err != nil {
		return err
	}
	return errors.Join(syncDir(dir), syncDir(filepath.Dir(dir)))
}

func writeSynced(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Sync(), file.Close())
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func unusable(dir string, cause error) error {
	return fmt.Errorf("cannot use %s as the data folder: %w; name a folder that berth may read and write", dir, cause)
}
