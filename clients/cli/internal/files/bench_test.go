package files_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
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
	measure(b, "json", *manifestPath, readWithBerth)
	measure(b, "baseline", *manifestPath, func(path string) error {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		return json.Unmarshal(text, new(any))
	})

	if text, err = display.ToYAML(json.RawMessage(text)); err != nil {
		b.Fatal(err)
	}
	yamlPath := filepath.Join(b.TempDir(), "manifest.yaml")
	if err := os.WriteFile(yamlPath, text, 0o600); err != nil {
		b.Fatal(err)
	}
	measure(b, "yaml", yamlPath, readWithBerth)
}

func readWithBerth(path string) error {
	_, err := files.Read([]string{path}, files.Options{})
	return err
}

func measure(b *testing.B, name, path string, read func(path string) error) {
	b.Run(name, func(b *testing.B) {
		info, err := os.Stat(path)
		if err != nil {
			b.Fatal(err)
		}
		for b.Loop() {
			if err := read(path); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/op")
		b.ReportMetric(float64(info.Size())/1e6, "MB")
	})
}
