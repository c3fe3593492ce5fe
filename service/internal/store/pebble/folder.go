package pebble

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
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
func prepareFolder(files vfs.FS, dir string) (fresh bool, err error) {
	names, err := files.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, unusable(dir, err)
	}
	var stranger string
	for _, name := range names {
		switch name {
		case formatFile:
			return false, checkFormat(files, dir)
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
	err = files.MkdirAll(dir, 0o700)
	if err == nil {
		err = writeSynced(files, filepath.Join(dir, newFormatFile), formatPrefix+strconv.Itoa(format)+"\n")
	}
	if err == nil {
		err = files.MkdirAll(filepath.Join(dir, databaseDir), 0o700)
	}
	if err != nil {
		return false, unusable(dir, err)
	}
	return true, nil
}

func checkFormat(files vfs.FS, dir string) error {
	text, err := readFile(files, filepath.Join(dir, formatFile))
	if err != nil {
		return unusable(dir, err)
	}
	line, _, _ := strings.Cut(text, "\n")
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
func finishFolder(files vfs.FS, dir string) error {
	if err := files.Rename(filepath.Join(dir, newFormatFile), filepath.Join(dir, formatFile)); err != nil {
		return err
	}
	return errors.Join(syncDir(files, dir), syncDir(files, filepath.Dir(dir)))
}

// readFile reads the start of a file, which is all of any that berth writes itself.
func readFile(files vfs.FS, path string) (string, error) {
	file, err := files.Open(path)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(file, 1<<10))
	return string(text), errors.Join(err, file.Close())
}

func writeSynced(files vfs.FS, path, text string) error {
	file, err := files.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	return errors.Join(err, file.Sync(), file.Close(), syncDir(files, filepath.Dir(path)))
}

func syncDir(files vfs.FS, path string) error {
	dir, err := files.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func unusable(dir string, cause error) error {
	return fmt.Errorf("cannot use %s as the data folder: %w; name a folder that berth may read and write", dir, cause)
}
