//go:build browser

package dashboard_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var (
	screenshots = flag.String("screenshots", "", "a folder to keep pictures of the page in")
	chromium    *browser
)

func TestMain(m *testing.M) {
	var err error
	if chromium, err = startBrowser(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer chromium.close()
	m.Run()
}

// preamble runs before the page's own scripts. It notes what must never happen, and has the page poll sooner.
const preamble = `
	window.faults = [];
	addEventListener("error", (e) => faults.push(e.message ?? "cannot load " + (e.target.src ?? e.target.href)), true);
	addEventListener("unhandledrejection", (e) => faults.push(String(e.reason?.stack ?? e.reason)));
	addEventListener("securitypolicyviolation", (e) => faults.push("violated " + e.violatedDirective));
	const sleep = setTimeout;
	window.setTimeout = (wake, ms) => sleep(wake, ms / 5);
	window.$ = (selector) => document.querySelector(selector);`

// A tab is used as a person would use it. Its test fails if the page throws, or breaks its own policy.
type tab struct {
	t       *testing.T
	session string
}

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	var target struct{ TargetID string }
	var attached struct{ SessionID string }
	check(t, chromium.send("", "Target.createTarget", object{"url": "about:blank"}, &target))
	check(t, chromium.send("", "Target.attachToTarget", object{"targetId": target.TargetID, "flatten": true}, &attached))
	p := &tab{t, attached.SessionID}
	t.Cleanup(func() {
		if faults := p.eval("faults.join('\\n')"); faults != "" {
			t.Errorf("the page had faults:\n%s", faults)
		}
		check(t, chromium.send("", "Target.closeTarget", object{"targetId": target.TargetID}, nil))
	})
	p.do("Page.enable", nil)
	p.do("Page.addScriptToEvaluateOnNewDocument", object{"source": preamble})
	p.do("Emulation.setFocusEmulationEnabled", object{"enabled": true})
	p.resize(1360, 900)
	p.prefer("light")
	p.do("Page.navigate", object{"url": url})
	return p
}

func (p *tab) do(method string, params object) {
	p.t.Helper()
	check(p.t, chromium.send(p.session, method, params, nil))
}

func (p *tab) resize(width, height int) {
	p.do("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (p *tab) prefer(scheme string) {
	p.do("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}})
}

// eval returns an expression's value as text, or else what went wrong, as it can while a page loads.
func (p *tab) eval(expression string) string {
	var reply struct {
		Result struct{ Value, Description string }
	}
	if err := chromium.send(p.session, "Runtime.evaluate", object{"expression": "String(" + expression + ")"}, &reply); err != nil {
		return err.Error()
	}
	return reply.Result.Value + reply.Result.Description
}

func (p *tab) await(expression, wanted string, holds func(got, wanted string) bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if got := p.eval(expression); holds(got, wanted) {
			return
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%s is %.2000q; wanted %q", expression, got, wanted)
		}
	}
}

// awaitValue waits until an expression has a value.
func (p *tab) awaitValue(expression, wanted string) {
	p.t.Helper()
	p.await(expression, wanted, func(got, wanted string) bool { return got == wanted })
}

// see waits until an element is visible and reads each text, with any white space as one space.
func (p *tab) see(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.await(fmt.Sprintf(`$(%q).checkVisibility() ? $(%[1]q).innerText.replace(/\s+/g, " ") : ""`, selector), text, strings.Contains)
	}
}

var keyCodes = map[string]int{
	"Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40, "/": 191,
}

func (p *tab) press(keys ...string) {
	for _, key := range keys {
		text := map[string]string{"Enter": "\r", "/": "/"}[key]
		p.do("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "windowsVirtualKeyCode": keyCodes[key], "text": text})
		p.do("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key, "windowsVirtualKeyCode": keyCodes[key]})
	}
}

// enter types into the field that has the focus.
func (p *tab) enter(text string) {
	p.do("Input.insertText", object{"text": text})
	p.press("Enter")
}

func (p *tab) tabTo(selector string) {
	p.t.Helper()
	for range 40 {
		if p.press("Tab"); p.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
	}
	p.t.Fatalf("the Tab key does not reach %s", selector)
}

// click clicks just inside an element's top left corner.
func (p *tab) click(selector string) {
	p.t.Helper()
	var x, y float64
	_, err := fmt.Sscan(p.eval(fmt.Sprintf(`(e => (e.scrollIntoView({block: "nearest"}), e = e.getBoundingClientRect(), e.x + " " + e.y))($(%q))`, selector)), &x, &y)
	check(p.t, err)
	for _, kind := range []string{"mouseMoved", "mousePressed", "mouseReleased"} {
		p.do("Input.dispatchMouseEvent", object{"type": kind, "x": x + 4, "y": y + 4, "button": "left", "clickCount": 1})
	}
}

// seeFirstTile waits until the first node of a zone is painted in one of the style sheet's colours.
func (p *tab) seeFirstTile(zone int, colour string) {
	p.t.Helper()
	p.awaitValue(fmt.Sprintf(`"#" + [...document.querySelectorAll("canvas")[%d].getContext("2d").getImageData(3, 3, 1, 1).data.slice(0, 3)]
		.map((n) => n.toString(16).padStart(2, "0")).join("")`, zone),
		p.eval(fmt.Sprintf("getComputedStyle(document.body).getPropertyValue(%q)", "--"+colour)))
}

func (p *tab) fitsItsWindow() {
	p.t.Helper()
	p.awaitValue("document.documentElement.scrollWidth - innerWidth", "0")
}

func (p *tab) photograph(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	var picture struct{ Data []byte }
	check(p.t, chromium.send(p.session, "Page.captureScreenshot", nil, &picture))
	check(p.t, os.MkdirAll(*screenshots, 0o755))
	check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture.Data, 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
