package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"pincer/internal/scripted"
	"pincer/internal/testkit"
)

func browse(action, key, value string) scripted.Reply {
	return scripted.Call("browser", scripted.Args{"action": action, key: value})
}

func TestAgentFixesAConsoleErrorInItsDevServer(t *testing.T) {
	testkit.Need(t, "chromium")
	testkit.Need(t, "python3")
	w := newWorld(t)
	w.needSandbox()
	w.file("index.html", `<button onclick="add()">Add</button><p id="total"></p><script src="app.js"></script>`)
	w.file("app.js", "let count = 0;\nconst add = () => total.textContent = `Total: ${++cuont}`;\n")
	w.play(
		scripted.Call("shell", scripted.Args{"command": "python3 -m http.server --bind 127.0.0.1 8123", "background": true}),
		shell("until (exec 3<>/dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.05; done"),
		browse("open", "url", "http://localhost:8123"),
		browse("click", "ref", "e1"),
		read("app.js"),
		edit("app.js", "cuont", "count"),
		scripted.Call("browser", scripted.Args{"action": "open"}),
		browse("click", "ref", "e2"),
		scripted.Call("browser", scripted.Args{"action": "screenshot"}),
		say("Fixed."),
	)
	// Where the sandbox shares the machine's loopback, the port needs a rule.
	args := []string{"run", "--mode", "auto", "The Add button does nothing."}
	if runtime.GOOS != "linux" {
		args = append(args, "--allow", "net(localhost:8123)")
	}
	w.exits(0, args...)
	results := w.last().Results()
	w.has(results[2], `button "Add" [e1]`)
	w.has(results[3], "ReferenceError: cuont is not defined", "app.js:2")
	w.has(results[7], "No new console or network errors", "Total: 1")
	w.has(string(w.last().Body), "data:image/png;base64,")
}

func TestBrowserNeedsARuleForTheMachinesOwnServices(t *testing.T) {
	testkit.Need(t, "chromium")
	w := newWorld(t)
	service := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, "<p>quince</p>") }))
	defer service.Close()
	for _, flags := range [][]string{nil, {"--no-sandbox"}} {
		args := append([]string{"run", "--mode", "auto", "Look."}, flags...)
		w.play(browse("open", "url", service.URL))
		w.exits(0, args...)
		w.lacks(w.seen(), "quince")

		w.play(browse("open", "url", service.URL))
		w.exits(0, append(args, "--allow", "net("+strings.Replace(service.Listener.Addr().String(), "127.0.0.1", "localhost", 1)+")")...)
		w.has(w.last().Results()[0], "text: quince")
	}
}
