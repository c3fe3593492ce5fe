package service

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// digests returns a checksum of each file under dir, and a zero one for each folder.
func digests(t *testing.T, dir string) map[string][sha256.Size]byte {
	t.Helper()
	sums := map[string][sha256.Size]byte{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if sums[path] = [sha256.Size]byte{}; err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		sums[path] = sha256.Sum256(data)
		return err
	}))
	return sums
}

func (r *rig) wantRefusal(words ...string) {
	r.t.Helper()
	before := digests(r.t, r.dir)
	server, err := Start(r.config())
	if err == nil {
		_ = server.Close()
		r.t.Fatal("the folder was accepted")
	}
	contains(r.t, err, append(words, r.dir)...)
	equal(r.t, "line breaks", strings.Count(err.Error(), "\n"), 0)
	equal(r.t, "files", digests(r.t, r.dir), before)
}

func TestALockedFolderIsRefusedUntouched(t *testing.T) {
	r := newRig(t)
	r.register(node("n", "1"))
	r.wantRefusal("locked by another berth server")
	r.place(pod("p", "1"))
}

func TestAnUnsoundFolderIsRefusedUntouched(t *testing.T) {
	rewrite := func(edit func([]byte) []byte) func(string) error {
		return func(path string) error {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, edit(data), 0o600)
		}
	}
	replace := func(text string) func(string) error { return rewrite(func([]byte) []byte { return []byte(text) }) }
	halve := rewrite(func(data []byte) []byte { return data[:len(data)/2] })
	garble := rewrite(func(data []byte) []byte {
		for i := 0; i < len(data); i += 64 {
			data[i] ^= 0xff
		}
		return data
	})
	damaged := []string{"is damaged", "restore it from a copy"}

	for name, c := range map[string]struct {
		files string
		harm  func(path string) error
		words []string
	}{
		"newer format":     {"FORMAT", replace("berth data folder, format 2\n"), []string{"newer release", "format 2"}},
		"garbled format":   {"FORMAT", garble, []string{"FORMAT file is damaged"}},
		"not ours":         {"FORMAT", os.Remove, []string{"not a berth data folder"}},
		"no database":      {"db", os.RemoveAll, damaged},
		"empty database":   {"db/[^L]*", os.Remove, damaged},
		"garbled manifest": {"db/MANIFEST-*", garble, damaged},
		"garbled table":    {"db/*.sst", garble, damaged},
		"missing table":    {"db/*.sst", os.Remove, damaged},
		"garbled log":      {"db/*.log", garble, damaged},
		"log cut short":    {"db/*.log", halve, damaged},
		"missing log":      {"db/*.log", os.Remove, damaged},
		"garbled witness":  {"default.revision", garble, damaged},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.submitOneByOne(numbered("in-a-table", 5, smallPod))
			r.restart()
			r.submitOneByOne(numbered("in-the-log", 5, smallPod))
			r.stop()

			paths, err := filepath.Glob(filepath.Join(r.dir, c.files))
			check(t, err)
			for _, path := range paths {
				check(t, c.harm(path))
			}
			r.wantRefusal(c.words...)
		})
	}
}

func TestAFolderWhoseMakingWasCutShortIsMadeAgain(t *testing.T) {
	r := newRig(t)
	r.stop()
	r.dir = t.TempDir()
	check(t, os.WriteFile(filepath.Join(r.dir, "FORMAT.new"), nil, 0o600))
	check(t, os.Mkdir(filepath.Join(r.dir, "db"), 0o700))
	r.start()
	r.register(node("n", "1"))
	r.restart()
	equal(t, "counts", r.counts(), &pb.ClusterCounts{Nodes: 1})
}
