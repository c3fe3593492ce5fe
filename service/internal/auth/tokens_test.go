package auth

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/berth-scheduler/berth/internal/bridge"
)

func TestEditsKeepAllElse(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "real.yaml"), filepath.Join(dir, "access.yaml")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(path, []byte("callers:\n  # the night shift\n  - name: a\n    roles: []\n    tokens:\n"), 0o600))
	must(os.Chmod(path, 0o640))
	must(os.Symlink(path, link))

	const editors = 8
	var editing sync.WaitGroup
	for range editors {
		editing.Go(func() {
			if _, _, err := CreateToken(link, "a", nil, time.Time{}); err != nil {
				t.Error(err)
			}
		})
	}
	editing.Wait()
	tokens, err := ListTokens(path)
	must(err)
	if len(tokens) != editors {
		t.Fatalf("%d editors left %d tokens", editors, len(tokens))
	}

	before, err := os.ReadFile(path)
	must(err)
	_, _, badRole := CreateToken(link, "b", &bridge.Role{Role: "submitter", Clusters: []string{"x"}}, time.Time{})
	badID := RevokeTokens(link, tokens[0].ID, "absent")
	after, err := os.ReadFile(path)
	must(err)
	if badRole == nil || badID == nil || string(before) != string(after) {
		t.Errorf("bad edits gave %v and %v, and left:\n%s", badRole, badID, after)
	}
	info, err := os.Stat(path)
	must(err)
	if info.Mode().Perm() != 0o640 || !strings.Contains(string(after), "# the night shift") || strings.Contains(string(after), tokenPrefix) {
		t.Errorf("the file has the mode %v, and holds:\n%s", info.Mode(), after)
	}
}
