// Package dashboard serves a read-only web page about the clusters.
//
// The page's files are the same for everyone and hold no data. The page gets that from the JSON API, as
// any other caller does, so roles, limits, the audit log and forwarding all apply to it.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed index.html assets
var files embed.FS

// policy allows nothing but the page's own files and calls. Its trusted types make it an error to parse
// any string as markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes is not left to package mime, whose answers depend on the machine.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Routes returns a handler for each file, by its pattern in an http.ServeMux.
func Routes() map[string]http.Handler {
	routes := map[string]http.Handler{"GET /{$}": serve("index.html")}
	assets, _ := fs.Glob(files, "assets/*") // fails only for a bad pattern
	for _, name := range assets {
		routes["GET /"+name] = serve(name)
	}
	return routes
}

func serve(name string) http.HandlerFunc {
	content, _ := files.ReadFile(name) // it was embedded
	return func(w http.ResponseWriter, _ *http.Request) {
		header := w.Header()
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-cache")
		_, _ = w.Write(content)
	}
}
