// Package files reads nodes, pods and what else a cluster holds from the files that people have: berth's
// own short YAML or JSON, CSV, and Kubernetes manifests.
//
// Reading is all or nothing. Whatever it returns has passed the server's own validation, and whatever
// it leaves out that could bear on a placement is named in a warning.
//
// This package finds the files and tells their format. The readers (short, table, kube) hand what
// they find to an intake.Collector; document gives them YAML and JSON with line numbers.
// What needs no other item is done on all cores, but is recorded in the files' order, so the result is always the same.
package files

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/files/document"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/intake"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/kube"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/short"
	"github.com/berth-scheduler/berth/clients/cli/internal/files/table"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Item is a valid object with its place in a file, as the API and as the core take it.
type Item[P, M any] = intake.Item[P, M]

// Bundle is the content of some files.
type Bundle = intake.Bundle

// Options is what Read needs besides the files. Any field may be nil.
type Options struct {
	Stdin io.Reader
	// OtherNodes lists the server's nodes. It is called only if there is a DaemonSet.
	OtherNodes func() ([]*pb.Node, error)
	// OtherQueues lists the server's queues. It is called only if a manifest names one that the files lack.
	OtherQueues func() ([]*pb.Queue, error)
	// Progress is told how many bytes have been read.
	Progress func(done, total int64)
}

// Most of what reading allocates is kept, so collecting at the usual pace would find little.
const readingGCPercent = 400

// Read reads files, folders and, for "-", standard input. Its error has a line for each fault.
func Read(paths []string, options Options) (*Bundle, error) {
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(readingGCPercent))
	}
	out := intake.NewCollector()
	manifests := kube.NewReader(out, kube.Server{Nodes: options.OtherNodes, Queues: options.OtherQueues})
	sources := findSources(out, paths)
	meter := newMeter(sources, options.Progress)
	out.Progress = meter.advance
	for _, s := range sources {
		if out.Stopped() {
			break
		}
		text, err := s.text(options.Stdin)
		meter.begin(s, len(text))
		if err == nil {
			err = readText(out, manifests, s, text)
		}
		if err != nil {
			out.Fail(err)
		}
		meter.advance(1)
	}
	manifests.Close()
	return out.Finish()
}

type format uint8

const (
	unknownFormat format = iota
	yamlFormat
	jsonFormat
	tableFormat
)

func formatNamed(path string) format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml":
		return yamlFormat
	case ".json", ".jsonl", ".ndjson":
		return jsonFormat
	case ".csv", ".tsv":
		return tableFormat
	}
	return unknownFormat
}

func readText(out *intake.Collector, manifests *kube.Reader, s source, text []byte) error {
	start := bytes.TrimSpace(text)
	if len(start) == 0 {
		return s.empty(out)
	}
	named, bracketed := formatNamed(s.name), start[0] == '{' || start[0] == '['
	if named == tableFormat || named == unknownFormat && !bracketed && !startsLikeYAML(text) && table.Resembles(text) {
		table.Read(out, s.name, text)
		return nil
	}
	documents, err := parse(s.name, text, named, bracketed)
	if err != nil {
		return err
	} else if len(documents) == 0 {
		return s.empty(out)
	}
	for len(documents) > 0 && !out.Stopped() {
		// Manifests are handed over in runs, which are decoded in parallel.
		run := 0
		for run < len(documents) && kube.IsManifest(documents[run]) {
			run++
		}
		if run > 0 {
			manifests.Read(documents[:run])
		} else if !isHelmNotice(documents[0]) {
			short.Read(out, documents[0])
		}
		documents = documents[max(run, 1):]
	}
	return nil
}

// isHelmNotice recognizes the lines that Helm prints above a chart that it pulled from a registry.
func isHelmNotice(d document.Value) bool {
	for key := range d.Members() {
		if key != "Pulled" && key != "Digest" {
			return false
		}
	}
	return d.Member("Pulled").Kind() == document.Scalar
}

var yamlStart = regexp.MustCompile(`^(---|- |%YAML|Pulled: |[a-z][\w-]*:(\s|$))`)

// startsLikeYAML keeps a table or a script inside a ConfigMap from being taken for the file's header.
func startsLikeYAML(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
			return yamlStart.Match(line)
		}
	}
	return false
}

func parse(name string, text []byte, named format, bracketed bool) ([]document.Value, error) {
	if named != jsonFormat && !bracketed {
		return document.ParseYAML(name, text)
	}
	documents, err := document.ParseJSON(name, text)
	if err == nil || named == jsonFormat {
		return documents, err
	}
	// YAML may start with a bracket too.
	if documents, yamlErr := document.ParseYAML(name, text); yamlErr == nil || named == yamlFormat {
		return documents, yamlErr
	}
	return nil, err
}
