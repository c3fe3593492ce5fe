package auth

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/service/internal/reload"
	"github.com/berth-scheduler/berth/service/internal/yamlfile"
)

// loadAccess reads an access file or, if there is none, the text ifMissing, unless that is empty.
func loadAccess(path, ifMissing string) (*yaml.Node, *accessFile, error) {
	data, err := reload.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && ifMissing != "" {
		data = []byte(ifMissing)
	} else if err != nil {
		return nil, nil, fmt.Errorf("cannot read the access file: %w", err)
	}
	document, err := yamlfile.Decode(path, data)
	if err != nil {
		return nil, nil, err
	}
	file, err := readAccess(path, document)
	return document, file, err
}

// editAccess changes an access file and keeps its comments. A server sees the old file or the new,
// and the new only if it is valid. Editors take turns, so that none undoes another's revocation.
func editAccess(path, ifMissing string, change func(*accessFile) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock the access file: %w; its folder must exist, and be yours to write", err)
	}
	defer lock.Close()

	document, file, err := loadAccess(path, ifMissing)
	if err != nil {
		return err
	}
	if err := change(file); err != nil {
		return err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
		return err
	}
	if _, err := ParseAccess(path, text.Bytes()); err != nil {
		return fmt.Errorf("nothing was changed, since the file would be wrong: %w", err)
	}
	if err := replaceFile(path, text.Bytes()); err != nil {
		return fmt.Errorf("cannot write the access file: %w", err)
	}
	return nil
}

func replaceFile(path string, data []byte) error {
	next, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(data)
	// A server that could read the old file must be able to read the new, or it would miss a revocation.
	if old, missing := os.Stat(path); missing == nil {
		err = errors.Join(err, copyOwner(old, next), next.Chmod(old.Mode().Perm()))
	}
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}
