package display

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Work that ends sooner than this needs no bar.
const progressDelay = 300 * time.Millisecond

// Progress is a bar that appears on a terminal once work has taken a while, and leaves no trace.
// It is safe for concurrent use.
type Progress struct {
	terminal *os.File // nil if there is none
	title    string
	start    time.Time

	mu     sync.Mutex
	bar    *progressbar.ProgressBar
	closed bool
}

// NewProgress returns a bar for w, which shows nothing unless w is a terminal.
func NewProgress(w io.Writer, title string) *Progress {
	return &Progress{terminal: Terminal(w), title: title, start: time.Now()}
}

// Terminal returns the stream as a file if it is a terminal, and otherwise nil.
func Terminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// Set says how much is done.
func (p *Progress) Set(done, total int64) {
	if p.terminal == nil || total <= 0 || time.Since(p.start) < progressDelay {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.terminal),
			progressbar.OptionSetDescription(p.title),
			progressbar.OptionSetWidth(30),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionClearOnFinish())
	}
	if p.bar.GetMax64() != total {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(min(done, total))
}

// Close wipes the bar.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil && !p.closed {
		_ = p.bar.Finish()
	}
	p.closed = true
}
