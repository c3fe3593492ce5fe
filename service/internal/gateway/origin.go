package gateway

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// RefuseOtherOrigins keeps web pages from using a visitor's browser to reach a handler.
func RefuseOtherOrigins(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		// The protection lets any GET pass, but one can start a profile, so all are judged as a POST.
		judged := *r
		judged.Method = http.MethodPost
		if protection.Check(&judged) != nil {
			forbid(w, "a web page on another origin may not call this server")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// RefuseOtherHosts lets a handler be reached only by an IP address, as localhost, or by one of the names.
// That stops DNS rebinding, where a page gets the server's origin by pointing its own name at it.
func RefuseOtherHosts(names []string, next http.Handler) http.Handler {
	names = append([]string{"localhost"}, names...)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := hostname(r.Host)
		if _, err := netip.ParseAddr(host); err != nil && !slices.ContainsFunc(names, func(name string) bool { return hostname(name) == host }) {
			forbid(w, fmt.Sprintf("this server has no authentication, so it does not answer to the name %.253q; "+
				"use its IP address, or start it with that name in --http-hosts", host))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostname(address string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: address}).Hostname(), "."))
}

func forbid(w http.ResponseWriter, message string) {
	refusal(http.StatusForbidden, codes.PermissionDenied, pb.ErrorReason_ERROR_REASON_PERMISSION_DENIED, message).write(w)
}
