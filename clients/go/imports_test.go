package berth_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestTheClientCompilesNothingOfTheServer(t *testing.T) {
	allowed := regexp.MustCompile(`^(golang\.org/x/|google\.golang\.org/|github\.com/planetscale/vtprotobuf/|github\.com/berth-scheduler/berth/(clients/go|gen/berth/v1|internal/(batches|codec))$)`)
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}").Output()
	check(t, err)
	for path := range strings.FieldsSeq(string(imports)) {
		if !allowed.MatchString(path) {
			t.Errorf("the client imports %s", path)
		}
	}
}
