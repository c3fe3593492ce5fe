//go:build browser

package dashboard_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"
)

// patience is how long anything may take before it counts as hung.
const patience = time.Minute

// A browser is a headless chromium, driven by the DevTools protocol over a pair of pipes. The tests need
// a handful of its commands, which is less than a library for it would take to compile.
type browser struct {
	process  *exec.Cmd
	profile  string
	commands *os.File

	mu      sync.Mutex
	lastID  int
	replies map[int]chan message
}

type message struct {
	ID     int
	Result json.RawMessage
	Error  *struct{ Message string }
}

type object = map[string]any

func startBrowser() (*browser, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, fmt.Errorf("%w; install chromium, or leave out the build tag browser", err)
	}
	profile, errProfile := os.MkdirTemp("", "berth-chromium-")
	theirCommands, commands, errCommands := os.Pipe()
	replies, theirReplies, errReplies := os.Pipe()
	if err := errors.Join(errProfile, errCommands, errReplies); err != nil {
		return nil, err
	}
	defer theirCommands.Close()
	defer theirReplies.Close()
	process := exec.Command(path, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--no-first-run",
		"--disable-gpu", "--disable-dev-shm-usage", "--disable-quic", "--disable-sync", "--disable-extensions", "--hide-scrollbars",
		"--disable-background-networking", "--disable-component-update", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		process.Args = append(process.Args, "--no-sandbox") // without which it refuses to run as root
	}
	process.ExtraFiles = []*os.File{theirCommands, theirReplies}
	if err := process.Start(); err != nil {
		return nil, err
	}
	b := &browser{process: process, profile: profile, commands: commands, replies: map[int]chan message{}}
	go b.read(bufio.NewReader(replies))
	return b, b.send("", "Browser.getVersion", nil, nil)
}

func (b *browser) read(replies *bufio.Reader) {
	for {
		data, err := replies.ReadBytes(0)
		var m message
		if err != nil || json.Unmarshal(data[:len(data)-1], &m) != nil {
			return
		}
		b.mu.Lock()
		if waiting := b.replies[m.ID]; waiting != nil {
			waiting <- m
			delete(b.replies, m.ID)
		}
		b.mu.Unlock()
	}
}

// send gives a command to a tab's session, or else to the browser. The result may be nil.
func (b *browser) send(session, method string, params object, result any) error {
	reply := make(chan message, 1)
	b.mu.Lock()
	b.lastID++
	id := b.lastID
	b.replies[id] = reply
	b.mu.Unlock()
	data, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{id, session, method, params})
	if err == nil {
		_, err = b.commands.Write(append(data, 0))
	}
	if err != nil {
		return err
	}
	select {
	case m := <-reply:
		if m.Error != nil {
			return fmt.Errorf("%s: %s", method, m.Error.Message)
		} else if result != nil {
			return json.Unmarshal(m.Result, result)
		}
		return nil
	case <-time.After(patience):
		return fmt.Errorf("chromium did not answer %s", method)
	}
}

// close relies on chromium to exit when its pipe is closed.
func (b *browser) close() {
	_ = b.commands.Close()
	defer time.AfterFunc(10*time.Second, func() { _ = b.process.Process.Kill() }).Stop()
	_ = b.process.Wait()
	_ = os.RemoveAll(b.profile)
}
