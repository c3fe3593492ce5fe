package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// settingsOf returns what `berth serve` would run with, given a file, and starts nothing.
func settingsOf(t *testing.T, file string, args ...string) (*pflag.FlagSet, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "serve.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BERTH_CONFIG", path)
	cmd := new(app).serveCommand()
	cmd.RunE = func(*cobra.Command, []string) error { return nil }
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(append([]string{}, args...))
	return cmd.Flags(), cmd.Execute()
}

func wantSettings(t *testing.T, file string, args []string, want map[string]string) {
	t.Helper()
	flags, err := settingsOf(t, file, args...)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range want {
		if got := flags.Lookup(name).Value.String(); got != value {
			t.Errorf("%s is %q, want %q, with the file %q", name, got, value, file)
		}
	}
}

func TestAFlagComesBeforeTheEnvironmentAndThatBeforeTheFile(t *testing.T) {
	t.Setenv("BERTH_DATA_DIR", "variable")
	t.Setenv("BERTH_LOG_LEVEL", "WARN")
	t.Setenv("BERTH_HTTP_HOSTS", "a, b")
	t.Setenv("BERTH_LOG_FORMAT", "")
	wantSettings(t, "data-dir: file\nlog-level: error\nhttp-hosts: [c]\nlog-format: json\n", []string{"--data-dir", "flag"},
		map[string]string{"data-dir": "flag", "log-level": "warn", "http-hosts": "[a,b]", "log-format": "json", "listen": defaultAddress})
}

func TestSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	example, err := os.ReadFile("../../examples/serve.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{
		string(example),
		"\uFEFF---\r\nHTTP_HOSTS: berth.example.com, scheduler.example.com\r\npprof: Yes\r\ntraceRatio: '1e-2'\r\n",
		`{"http_hosts": ["berth.example.com", "scheduler.example.com"], "pprof": true, "trace_ratio": 0.01}`,
	} {
		wantSettings(t, file, nil, map[string]string{"http-hosts": "[berth.example.com,scheduler.example.com]", "pprof": "true", "trace-ratio": "0.01"})
	}
	wantSettings(t, "# nothing yet\n", nil, map[string]string{"pprof": "false"})
	wantSettings(t, "http-listen: off\n", nil, map[string]string{"http-listen": "off"})
}

func TestABadSettingIsRefusedWithItsPlace(t *testing.T) {
	for file, want := range map[string]string{
		"\nlisten: 7420":            `serve.yaml:2: listen: "7420" is not an address`,
		"":                          "serve.yaml: the file is empty",
		"data-dri: a":               `serve.yaml:1: there is no setting "data-dri"; did you mean data-dir?`,
		"config: other.yaml":        `serve.yaml:1: there is no setting "config"`,
		"data-dir:":                 "serve.yaml:1: data-dir: the value is missing",
		"data-dir: [a, b]":          "serve.yaml:1: data-dir: write a single value here, not a list",
		"data-dir: a\ndata_dir: b":  "serve.yaml:2: data-dir is set at",
		"pprof: maybe":              `serve.yaml:1: pprof: "maybe" is not a truth value`,
		"trace-ratio: 0,5":          "serve.yaml:1: trace-ratio: write a number from 0 to 1",
		"otlp-endpoint: host:4317":  `serve.yaml:1: otlp-endpoint: "host:4317" is not a collector's URL`,
		"data-dir=a":                "serve.yaml:1: write a setting to a line",
		"pprof: 1\n---\nlisten: :0": "serve.yaml:3: a second document",
	} {
		if _, err := settingsOf(t, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", file, err, want)
		}
	}
	t.Setenv("BERTH_LOG_LEVEL", "loud")
	if _, err := settingsOf(t, ""); err == nil || err.Error() != "$BERTH_LOG_LEVEL: write debug, info, warn or error" {
		t.Errorf("a bad variable gives %v", err)
	}
}

func TestSettingsThatWouldBeIgnoredAreRefused(t *testing.T) {
	for _, c := range []struct{ file, variable, args, want string }{
		{"", "", "--etcd 127.0.0.1 --data-dir d", "--etcd and --data-dir are both set"},
		{"data-dir: d", "", "--etcd 127.0.0.1", "--etcd and --data-dir are both set"},
		{"etcd: 127.0.0.1", "BERTH_DATA_DIR", "", "--etcd and --data-dir are both set"},
		{"", "", "--etcd-prefix /x --replica-name q", "--etcd-prefix is for a replica"},
		{"lease: 5s", "", "", "or remove --lease from"},
		{"", "BERTH_REPLICA_NAME", "", "--replica-name is for a replica"},
		{"", "", "--etcd=", "--etcd is empty"},
		{"lease: 5s", "BERTH_REPLICA_NAME", "--etcd 127.0.0.1", "--pprof needs"},
		{"data-dir: d", "", "", "--pprof needs"},
	} {
		t.Run(c.want, func(t *testing.T) {
			// These stop a server whose other settings pass.
			path, args := filepath.Join(t.TempDir(), "serve.yaml"), " --pprof --http-listen off"
			if err := os.WriteFile(path, []byte(c.file+"\n# settings\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			if t.Setenv("BERTH_CONFIG", path); c.variable != "" {
				t.Setenv(c.variable, "x")
			}
			cmd := new(app).serveCommand()
			cmd.SilenceErrors, cmd.SilenceUsage = true, true
			cmd.SetArgs(strings.Fields(c.args + args))
			if err := cmd.Execute(); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%+v gives %v", c, err)
			}
		})
	}
}

func TestOnlyTheServerOnTheDefaultAddressTakesTheDefaultHTTPPort(t *testing.T) {
	for _, c := range []struct{ listen, http, want string }{
		{defaultAddress, "", "127.0.0.1:7421"},
		{defaultAddress, "off", ""},
		{"127.0.0.1:0", "", ""},
		{"127.0.0.1:8000", "", ""},
		{"127.0.0.1:8000", "127.0.0.1:8001", "127.0.0.1:8001"},
	} {
		var options serveOptions
		if options.Listen, options.HTTP.Listen = c.listen, c.http; options.httpAddress() != c.want {
			t.Errorf("%+v gives %q", c, options.httpAddress())
		}
	}
}
