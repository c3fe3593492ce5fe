package audit

import (
	"errors"
	"fmt"
	"io"
	"os"

	"gopkg.in/natefinch/lumberjack.v2"
)

// A rotatingFile writes to whichever file has its name.
type rotatingFile struct {
	*lumberjack.Logger
	opened os.FileInfo
}

// OpenFile returns a file that is set aside when it reaches a size, with only the newest of those kept.
// If someone else moves or removes it, the next write begins a new one.
func OpenFile(path string, maxMiB, oldFiles int) (io.WriteCloser, error) {
	f := &rotatingFile{Logger: &lumberjack.Logger{Filename: path, MaxSize: maxMiB, MaxBackups: oldFiles}}
	if err := f.followName(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *rotatingFile) Write(line []byte) (int, error) {
	if err := f.followName(); err != nil {
		return 0, err
	}
	return f.Logger.Write(line)
}

// followName lets go of a file that has lost the name, since writes to that would still succeed.
func (f *rotatingFile) followName() error {
	named, err := os.Stat(f.Filename)
	if err == nil && os.SameFile(named, f.opened) {
		return nil
	}
	// The library would rename a folder, a device or a file that it cannot write, and take its place.
	if err == nil && !named.Mode().IsRegular() {
		return fmt.Errorf("the audit log %s is not a regular file; name one that is, or a new one", f.Filename)
	}
	probe, err := os.OpenFile(f.Filename, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("cannot open the audit log: %w; name a file in a folder that the server may write", err)
	}
	f.opened, err = probe.Stat()
	return errors.Join(err, probe.Close(), f.Close())
}
