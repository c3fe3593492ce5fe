package files_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	"github.com/berth-scheduler/berth/clients/cli/internal/files"
)

var manifestPath = flag.String("manifest", "", "the JSON file for BenchmarkRead")

// BenchmarkRead reads and checks a manifest, and the same as YAML, beside encoding/json merely decoding it.
func BenchmarkRead(b *testing.B) {
	text, err := os.ReadFile(*manifestPath)
	if err != nil {
		b.Fatalf("%v; name a file with -manifest, or run make bench-files", err)
	}
	b.Run("json", func(b *testing.B) { measure(b, *manifestPath, readWithBerth) })
	b.Run("baseline", func(b *testing.B) { measure(b, *manifestPath, decodeOnly) })
	b.Run("yaml", func(b *testing.B) {
		yaml, err := display.ToYAML(json.RawMessage(text))
		if err != nil {
			b.Fatal(err)
		}
		path := filepath.Join(b.TempDir(), "manifest.yaml")
		if err := os.WriteFile(path, yaml, 0o600); err != nil {
			b.Fatal(err)
		}
		measure(b, path, readWithBerth)
	})
}

func readWithBerth(path string) error {
	_, err := files.Read([]string{path}, files.Options{})
	return err
}

func decodeOnly(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, new(any))
}

func measure(b *testing.B, path string, read func(path string) error) {
	info, err := os.Stat(path)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		b.StopTimer()
		debug.FreeOSMemory() // so that each run starts as a new process does
		b.StartTimer()
		if err := read(path); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/op")
	b.ReportMetric(float64(info.Size())/1e6, "MB")
}
