package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
)

const (
	maxFileBytes int64 = 4 << 30
	maxFiles           = 100_000
	stdinName          = "stdin"
)

// A source is one file, or standard input.
type source struct {
	name     string
	size     int64 // zero if it is not known beforehand
	isStdin  bool
	inFolder bool
}

func findSources(out *intake.Collector, paths []string) []source {
	if len(paths) == 0 {
		out.Fail(errors.New("there is nothing to read; name a file, a folder, or - for standard input"))
	}
	var sources []source
	stdinTaken := false
	for _, path := range paths {
		if path == "-" {
			if stdinTaken {
				out.Fail(errors.New("standard input can be read only once; name - only once"))
				continue
			}
			sources, stdinTaken = append(sources, source{name: stdinName, isStdin: true}), true
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			out.Fail(pathError(path, err))
		case info.IsDir():
			found, err := walk(out, path)
			if sources = append(sources, found...); err != nil {
				out.Fail(err)
			}
		default:
			sources = append(sources, source{name: path, size: info.Size()})
		}
	}
	return sources
}

// walk lists the files of known formats under a folder, in name order and without hidden ones. It
// follows links to files, but not to folders, which could lead in a circle.
func walk(out *intake.Collector, folder string) ([]source, error) {
	var found []source
	kustomized := false
	root := folder + string(filepath.Separator) // which makes WalkDir enter a folder that is itself a link
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != root && strings.HasPrefix(filepath.Base(path), "."); {
		case err != nil:
			return pathError(path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || formatNamed(path) == unknownFormat:
			return nil
		case entry.Name() == "Chart.yaml":
			return fmt.Errorf("%s: this is a Helm chart; render it first, as in helm template %[1]s | berth simulate -f -", filepath.Dir(path))
		case entry.Name() == "kustomization.yaml" || entry.Name() == "kustomization.yml":
			kustomized = true
			out.Warn(intake.Origin{Place: path}, "the kustomization is not applied; for that, pipe kubectl kustomize into -f -")
			return nil
		case len(found) == maxFiles:
			return fmt.Errorf("%s: the folder has more than %d files to read; name a smaller one", folder, maxFiles)
		}
		info, err := os.Stat(path)
		if err != nil {
			return pathError(path, err)
		}
		if info.Mode().IsRegular() {
			found = append(found, source{name: path, size: info.Size(), inFolder: true})
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0 && kustomized:
		return nil, fmt.Errorf("%s: the folder has only a kustomization; render it first, as in kubectl kustomize %[1]s | berth simulate -f -", folder)
	case len(found) == 0:
		return nil, fmt.Errorf("%s: the folder has no .yaml, .yml, .json, .csv or .tsv files; name a file to read it whatever its extension", folder)
	}
	return found, nil
}

func pathError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: there is no such file or folder; check the path", path)
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: cannot be read: %w", path, err)
}

// text returns the source's content as UTF-8.
func (s source) text(stdin io.Reader) ([]byte, error) {
	tooLarge := fmt.Errorf("%s: a file may have at most %d GiB; split it", s.name, maxFileBytes>>30)
	input := stdin
	switch {
	case s.size > maxFileBytes:
		return nil, tooLarge
	case !s.isStdin:
		file, err := os.Open(s.name)
		if err != nil {
			return nil, pathError(s.name, err)
		}
		defer file.Close()
		input = file
	case stdin == nil:
		return nil, nil
	}
	decoded := bufio.NewReader(transform.NewReader(bufio.NewReaderSize(input, 64<<10), unicode.BOMOverride(transform.Nop)))
	// Looking at the start first refuses a disk image without reading it all.
	switch start, _ := decoded.Peek(512); {
	case bytes.IndexByte(start, 0) >= 0:
		return nil, s.notText()
	case formatNamed(s.name) == yamlFormat && startsLikeYAML(start):
		if err := document.CheckYAMLSize(s.name, s.size); err != nil {
			return nil, err
		}
	}
	text := bytes.NewBuffer(make([]byte, 0, s.size+bytes.MinRead))
	if size, err := text.ReadFrom(io.LimitReader(decoded, maxFileBytes+1)); err != nil {
		return nil, pathError(s.name, err)
	} else if size > maxFileBytes {
		return nil, tooLarge
	}
	return text.Bytes(), s.checkEncoding(text.Bytes())
}

func (s source) notText() error {
	return fmt.Errorf("%s: this is not a text file; unpack it if it is compressed, or save it as YAML, JSON or CSV in UTF-8", s.name)
}

func (s source) checkEncoding(text []byte) error {
	if bytes.IndexByte(text, 0) >= 0 {
		return s.notText()
	}
	if utf8.Valid(text) {
		return nil
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			break
		}
	}
	return fmt.Errorf("%s:%d: this is not UTF-8; save the file as UTF-8 (in Excel, as CSV UTF-8)", s.name, number)
}

// empty is an error for a file that was asked for, which is most often a command before it that failed.
func (s source) empty(out *intake.Collector) error {
	if s.inFolder {
		out.Warn(intake.Origin{Place: s.name}, "the file is empty")
		return nil
	}
	return fmt.Errorf("%s: the input is empty; it should hold nodes or pods, as YAML, JSON or CSV", s.name)
}
