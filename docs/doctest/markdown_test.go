package doctest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A sample is one program or excerpt of a page.
type sample struct {
	page     string
	line     int
	language string
	code     string
	output   string // what it prints, with gaps
	from     string // the file that it is an excerpt of
	empty    bool   // its server has no nodes
}

const gap = "..."

var (
	fence       = regexp.MustCompile("(?ms)^(?:<!-- ([^\n]*?) -->\n)? *```(\\w*)\n(.*?)^ *```$(?:\n+```text\n(.*?)^```$)?")
	callsATool  = regexp.MustCompile(`\b(curl|grpcurl|protoc) `)
	excerptsGap = regexp.MustCompile(`(?m)^\s*(#|//)? ?\.\.\.$`)
	languages   = []string{"go", "python", "ts", "sh"}
	dataFormats = []string{"", "text", "json", "yaml", "toml"}
)

func parse(page, text string) ([]*sample, error) {
	var samples []*sample
	latest := map[string]*sample{}
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		group := func(n int) string { return text[max(at[2*n], 0):max(at[2*n+1], 0)] }
		s := &sample{page: page, line: 1 + strings.Count(text[:at[6]], "\n"), language: group(2), code: group(3), output: group(4)}
		if s.output == "" {
			s.output = gap
		}
		marker := group(1)
		path, isExcerpt := strings.CutPrefix(marker, "from: ")
		switch {
		case isExcerpt:
			s.from = path
			samples = append(samples, s)
		case marker == "continue" && latest[s.language] != nil:
			latest[s.language].code += s.code
			latest[s.language].output += s.output
		case marker != "" && marker != "empty":
			return nil, fmt.Errorf("%s:%d: %q does not apply here; doc.go lists the comments", page, s.line, marker)
		case slices.Contains(dataFormats, s.language), s.language == "sh" && !callsATool.MatchString(s.code):
		case !slices.Contains(languages, s.language):
			return nil, fmt.Errorf("%s:%d: %q blocks cannot be run; use one of %v", page, s.line, s.language, languages)
		default:
			s.empty, latest[s.language] = marker == "empty", s
			samples = append(samples, s)
		}
	}
	return samples, nil
}

// matches reports whether text is the parts in order, with anything between them.
func matches(text string, parts []string) bool {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = regexp.QuoteMeta(part)
	}
	return regexp.MustCompile(`(?s)^` + strings.Join(quoted, ".*") + `$`).MatchString(text)
}

func (s *sample) prints(output string) bool { return matches(output, strings.Split(s.output, gap)) }

func (s *sample) isExcerptOf(file string) bool {
	parts := []string{""}
	for _, part := range excerptsGap.Split(s.code, -1) {
		parts = append(parts, bareLines(part))
	}
	return matches(bareLines(file), append(parts, ""))
}

// bareLines drops indentation and blank lines, and brackets the rest so that only whole lines match.
func bareLines(text string) string {
	var bare strings.Builder
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			bare.WriteString("\t" + line + "\n")
		}
	}
	return bare.String()
}

func TestAStaleSampleIsNoticed(t *testing.T) {
	samples, err := parse("page", strings.ReplaceAll(`
~~~python
one()
~~~

~~~text
1 ... 2
~~~
<!-- continue -->
~~~python
two()
~~~
~~~text
3
~~~
<!-- from: file -->
~~~go
a()
// ...
c()
~~~
`, "~", "`"))
	if err != nil || len(samples) != 2 || samples[0].code != "one()\ntwo()\n" || samples[0].line != 3 {
		t.Fatalf("got %+v, %v", samples, err)
	}
	for output, want := range map[string]bool{"1 and 2\n3\n": true, "1 and 2\n": false, "1 and 2\n3\n4\n": false} {
		if samples[0].prints(output) != want {
			t.Errorf("prints(%q) is not %v", output, want)
		}
	}
	for file, want := range map[string]bool{"{\n  a()\n  b()\n  c()\n}": true, "a()\nc()": true, "c()\na()": false, "aa()\nc()": false} {
		if samples[1].isExcerptOf(file) != want {
			t.Errorf("isExcerptOf(%q) is not %v", file, want)
		}
	}
	for _, text := range []string{"```py\n```", "<!-- continue -->\n```go\n```", "<!-- skip -->\n```go\n```"} {
		if _, err := parse("page", text); err == nil {
			t.Errorf("%q would go unchecked", text)
		}
	}
}
