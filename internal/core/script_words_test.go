package core_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/berth-scheduler/berth/internal/core/model"
)

type scriptArgs = []datadriven.CmdArg

// scriptOptions says what to do with the values of each argument that a command takes.
type scriptOptions map[string]func(values []string)

// read fails on an unknown argument, so that a slip in a script cannot pass for a test.
func (s *story) read(args scriptArgs, options ...scriptOptions) {
	for _, arg := range args {
		at := slices.IndexFunc(options, func(o scriptOptions) bool { return o[arg.Key] != nil })
		if at < 0 {
			s.fail("%q is not an argument of this command", arg.Key)
		}
		options[at][arg.Key](arg.Vals)
	}
}

func (s *story) nested(values []string) scriptArgs {
	_, args, err := datadriven.ParseLine("nested " + strings.Join(values, " "))
	s.check(err)
	return args
}

func (s *story) flag(to *bool) func([]string)     { return func([]string) { *to = true } }
func (s *story) text(to *string) func([]string)   { return func(v []string) { *to = v[0] } }
func (s *story) list(to *[]string) func([]string) { return func(v []string) { *to = slices.Clone(v) } }

func (s *story) numbers(to *model.Numbers) func([]string) {
	return func(v []string) {
		for _, label := range s.labels(v) {
			*to = append(*to, model.Number{Name: label.Key, Value: s.float(label.Value)})
		}
	}
}

func (s *story) labels(values []string) (labels model.Labels) {
	for _, text := range values {
		key, value, _ := strings.Cut(text, "=")
		labels = labels.With(model.Label{Key: s.labelKey(key), Value: value})
	}
	return labels
}

func (s *story) number(text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	s.check(err)
	return int32(n)
}

func (s *story) float(text string) float64 {
	f, err := strconv.ParseFloat(text, 64)
	s.check(err)
	return f
}

func (s *story) duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	s.check(err)
	return d
}

func (s *story) amount(resource, text string) int64 {
	amount, err := model.ParseAmount(resource, text)
	s.check(err)
	return amount
}

var scriptRange = regexp.MustCompile(`^(.*)\{(\d+)\.\.(\d+)\}$`)

// names expands web-{1..3},db.
func (s *story) names(text string) (names []string) {
	for part := range strings.SplitSeq(text, ",") {
		match := scriptRange.FindStringSubmatch(part)
		if match == nil {
			names = append(names, part)
			continue
		}
		for i := s.number(match[2]); i <= s.number(match[3]); i++ {
			names = append(names, fmt.Sprint(match[1], i))
		}
	}
	return names
}

func (s *story) key(name string) model.Key {
	if namespace, rest, ok := strings.Cut(name, "/"); ok {
		return model.Key{Namespace: namespace, Name: rest}
	}
	return model.Key{Namespace: model.DefaultNamespace, Name: name}
}

func (s *story) name(key model.Key) string {
	return strings.TrimPrefix(key.String(), model.DefaultNamespace+"/")
}
