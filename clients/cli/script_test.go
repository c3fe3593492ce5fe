package cli

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the scripts' expected output")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"berth": func() { os.Exit(Main()) }})
}

// TestScripts runs testdata/*.txtar. Both the command and its server are real processes.
func TestScripts(t *testing.T) {
	fleet, err := filepath.Abs("testdata/fleet.yaml")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:           "testdata",
		UpdateScripts: *rewrite,
		Setup: func(env *testscript.Env) error {
			// Not an address, so that no script can reach a developer's own server on the default one.
			env.Setenv("BERTH_SERVER", "none")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("ESC", "\x1b")
			env.Setenv("NEWLINE", "\n")
			env.Setenv("FLEET", fleet)
			env.Values[jobsKey{}] = jobs{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptCommand("STATUS berth ARG...", 2, exits),
			"start": scriptCommand("JOB berth ARG...", 2, start),
			"await": scriptCommand("JOB REGEXP [VARIABLE]", 2, await),
			"end":   scriptCommand("JOB INT|TERM|KILL STATUS", 3, end),
			"ended": scriptCommand("JOB STATUS", 2, ended),
			"serve": scriptCommand("[FLAG...]", 0, serve),
			"mask":  scriptCommand("", 0, mask),
			"take":  scriptCommand("FILE REGEXP VARIABLE", 3, take),
			"bare":  scriptCommand("FOLDER", 1, bare),
		},
	})
}

func scriptCommand(usage string, leastArgs int, do func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this cannot be negated, and takes: %s", usage)
		}
		do(ts, args)
	}
}

// exits runs a command that must end with the status.
func exits(ts *testscript.TestScript, args []string) {
	checkStatus(ts, ts.Exec(args[1], args[2:]...), args[0])
}

func checkStatus(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit status %d, want %s", got, want)
	}
}

type (
	jobsKey struct{}
	jobs    map[string]*exec.Cmd
)

// start runs a command in the background. Unlike testscript's own jobs, its output can be read while
// it runs, in JOB.log.
func start(ts *testscript.TestScript, args []string) {
	log, err := os.Create(ts.MkAbs(args[0] + ".log"))
	ts.Check(err)
	defer log.Close()
	cmd := exec.Command(args[1], args[2:]...) //nolint:noctx,gosec // ended below; the arguments are a script's
	cmd.Dir, cmd.Stdout, cmd.Stderr = ts.MkAbs("."), log, log
	for _, name := range []string{"PATH", "TMPDIR", "GORACE", "GOCOVERDIR", "BERTH_SERVER"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	ts.Check(cmd.Start())
	ts.Value(jobsKey{}).(jobs)[args[0]] = cmd
	ts.Defer(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// await waits for a job's output to match, and can keep the match's group in a variable.
func await(ts *testscript.TestScript, args []string) {
	log, pattern := args[0]+".log", regexp.MustCompile("(?m)"+args[1])
	for giveUp := time.Now().Add(time.Minute); !pattern.MatchString(ts.ReadFile(log)); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			ts.Fatalf("%s never matched:\n%s", log, ts.ReadFile(log))
		}
	}
	if len(args) > 2 {
		take(ts, []string{log, args[1], args[2]})
	}
}

// take keeps in a variable the group of a file's first match.
func take(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile(args[0]))
	if len(match) != 2 {
		ts.Fatalf("no match with one group in %s", args[0])
	}
	ts.Setenv(args[2], match[1])
}

// end signals a job, which must then end with the status: -1 if the signal itself ends it.
func end(ts *testscript.TestScript, args []string) {
	signals := map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
	cmd := ts.Value(jobsKey{}).(jobs)[args[0]]
	ts.Check(cmd.Process.Signal(signals[args[1]]))
	checkStatus(ts, cmd.Wait(), args[2])
}

// ended waits for a job to end by itself, with the status.
func ended(ts *testscript.TestScript, args []string) {
	checkStatus(ts, ts.Value(jobsKey{}).(jobs)[args[0]].Wait(), args[1])
}

// serve starts the job "server" on a free port, and points $BERTH_SERVER at it.
func serve(ts *testscript.TestScript, flags []string) {
	start(ts, append([]string{"server", "berth", "serve", "--listen", "127.0.0.1:0"}, flags...))
	await(ts, []string{"server", `serving.*address\W+([\d.:]+)`, "BERTH_SERVER"})
}

var (
	measured = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z( \(\w+ ago\))?|127\.0\.0\.1:\d+|\b[\d.]+[µm]s\b|\b\d+\.\d+s\b`)
	ageCell  = regexp.MustCompile(`(?m)  \d+s( |$)`)
)

// mask replaces, in the last command's output, the times, ages and ports that differ between runs.
func mask(ts *testscript.TestScript, _ []string) {
	text := ageCell.ReplaceAllStringFunc(measured.ReplaceAllString(ts.ReadFile("stdout"), "_"), func(cell string) string {
		if !strings.HasSuffix(cell, " ") {
			return "  _"
		}
		return fmt.Sprintf("%-*s", len(cell), "  _")
	})
	_, err := fmt.Fprint(ts.Stdout(), text)
	ts.Check(err)
}

// bare checks that a folder is empty.
func bare(ts *testscript.TestScript, args []string) {
	entries, err := os.ReadDir(ts.MkAbs(args[0]))
	ts.Check(err)
	if len(entries) > 0 {
		ts.Fatalf("%s holds %v", args[0], entries)
	}
}
