package behaviours

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

// drivers makes the command of each library's driver.
var drivers = map[string]func() *exec.Cmd{
	"go":      func() *exec.Cmd { return selfAs(asDriver) },
	"python":  func() *exec.Cmd { return pythonDriver("blocking") },
	"asyncio": func() *exec.Cmd { return pythonDriver("asyncio") },
	"typescript": func() *exec.Cmd {
		cmd := exec.Command("npm", "run", "--silent", "driver")
		cmd.Dir = "../typescript"
		return cmd
	},
}

func pythonDriver(flavour string) *exec.Cmd {
	cmd := exec.Command(cmp.Or(os.Getenv("PYTHON"), "python3"), "tests/driver.py", flavour)
	cmd.Dir, cmd.Env = "../python", append(os.Environ(), "PYTHONPATH=src:.")
	return cmd
}

// maxUnreadEvents is more than any behaviour causes.
const maxUnreadEvents = 4096

// A driver is the runner's end of the protocol.
type driver struct {
	// ended is closed when the driver's output ends, and cause then says why.
	ended chan struct{}
	cause error

	sending sync.Mutex
	input   *json.Encoder

	mu      sync.Mutex
	inboxes []*inbox // by id, from 1
}

// An inbox holds what the driver has said under one id.
type inbox struct {
	id      int
	replies chan line
	events  chan json.RawMessage
}

type line struct {
	ID     int
	Result json.RawMessage
	Error  *failure
	Event  json.RawMessage
}

func startDriver(t *testing.T, name string) *driver {
	command, ok := drivers[name]
	if !ok {
		t.Fatalf("-drivers: there is no driver %q; give all, or some of go,python,asyncio,typescript", name)
	}
	cmd := command()
	var complaints bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &complaints, time.Second
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; README.md says what this driver needs", err)
	}
	d := &driver{ended: make(chan struct{}), input: json.NewEncoder(input)}
	go func() {
		defer close(d.ended)
		d.cause = d.deliver(output)
	}()
	t.Cleanup(func() {
		input.Close()
		select {
		case <-d.ended:
		case <-time.After(patience):
			t.Error("the driver outlived its input, though all that it had opened was closed")
			_ = cmd.Process.Kill() // Wait tells of it
		}
		if err := cmd.Wait(); err != nil {
			t.Errorf("%v: %v", cmd, err)
		}
		if complaints.Len() > 0 {
			t.Logf("the driver wrote:\n%s", &complaints)
		}
	})
	// A driver that cannot start then fails once, and not in every behaviour.
	(&scene{T: t, driver: d, patience: startPatience}).connectTo(newProxy(t)).close()
	return d
}

func (d *driver) send(op string, on int, arguments args) *inbox {
	d.mu.Lock()
	box := &inbox{len(d.inboxes) + 1, make(chan line, 1), make(chan json.RawMessage, maxUnreadEvents)}
	d.inboxes = append(d.inboxes, box)
	d.mu.Unlock()

	request := args{"id": box.id, "op": op}
	if on != 0 {
		request["on"] = on
	}
	maps.Copy(request, arguments)
	d.sending.Lock()
	defer d.sending.Unlock()
	_ = d.input.Encode(request) // a driver that has died is noticed by whoever waits for the reply
	return box
}

// deliver sorts the driver's output into inboxes, until it ends or breaks the protocol.
func (d *driver) deliver(output io.Reader) error {
	for lines := json.NewDecoder(output); ; {
		var l line
		if err := lines.Decode(&l); err != nil {
			return err
		}
		d.mu.Lock()
		inboxes := d.inboxes
		d.mu.Unlock()
		if l.ID < 1 || l.ID > len(inboxes) {
			return fmt.Errorf("no request had the id %d", l.ID)
		}
		switch box := inboxes[l.ID-1]; {
		case l.Event != nil && len(box.events) < cap(box.events):
			box.events <- l.Event
		case l.Event == nil && len(box.replies) == 0:
			box.replies <- l
		default:
			return fmt.Errorf("request %d got too many lines", l.ID)
		}
	}
}
