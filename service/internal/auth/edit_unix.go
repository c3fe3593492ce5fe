//go:build unix

package auth

import (
	"errors"
	"os"
	"syscall"
)

func copyOwner(from os.FileInfo, to *os.File) error {
	owner := from.Sys().(*syscall.Stat_t)
	return to.Chown(int(owner.Uid), int(owner.Gid))
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
