package behaviours

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/berth-scheduler/berth/clients/cli"
)

// The test binary is also the server and the Go driver. So nothing else is linked, and a change to
// either spoils a cached result.
const (
	roleVariable = "BEHAVIOURS_ROLE"
	asBerth      = "berth"
	asDriver     = "driver"
)

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case asBerth:
		os.Exit(cli.Main())
	case asDriver:
		if err := driveGo(os.Stdin, os.Stdout); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	default:
		m.Run()
	}
}

func selfAs(role string, arguments ...string) *exec.Cmd {
	self, err := os.Executable()
	cmd := exec.Command(self, arguments...)
	cmd.Env, cmd.Err = append(os.Environ(), roleVariable+"="+role), err
	return cmd
}
