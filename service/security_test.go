package service

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
	"github.com/berth-scheduler/berth/internal/bridge"
)

// The addresses are only judged. Nothing listens on them.
func TestAddressesBeyondLoopbackNeedProtection(t *testing.T) {
	both := newFort(t, "").security
	both.AuditFile, both.ClientCAFile = "", ""
	for address, loopback := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "0.0.0.0:1": false, "[::]:1": false, "192.0.2.1:1": false} {
		for config, protected := range map[SecurityConfig]bool{
			{}: false, {AccessFile: both.AccessFile}: false, {CertFile: both.CertFile, KeyFile: both.KeyFile}: false, both: true, {Insecure: true}: true,
		} {
			s, err := openSecurity(Config{Security: config, Logger: slog.New(slog.DiscardHandler)},
				&net.TCPAddr{IP: net.IPv6loopback}, net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)))
			if loopback || protected {
				check(t, err)
				check(t, s.close())
			} else {
				contains(t, err, address, "--insecure")
			}
		}
	}
}

func TestOpenCallsEndWithTheirCredential(t *testing.T) {
	const orchestrator = "{role: orchestrator, clusters: [default]}"
	f := newFort(t, holder("revoked", `{role: admin, clusters: ["*"]}`)+holder("demoted", orchestrator)+holder("kept", orchestrator))
	revoked, demoted := f.as("revoked"), f.as("demoted")
	silentRestore, err := revoked.RestoreCluster(revoked.ctx)
	check(t, err)
	revokedWatch, demotedWatch, stream := openWatch(revoked, nil), openWatch(demoted, nil), openDryStream(revoked)
	kept := f.as("kept")
	keptWatch := call(kept, kept.WatchPlacements, &pb.WatchPlacementsRequest{Filter: &pb.PodFilter{Namespace: "team"}})
	_, err = keptWatch.Recv()
	check(t, err)
	placing := begin(demoted.ctx, demoted.PlacePods, toPlace(time.Hour, pod("waits", "1")))
	f.awaitPending(1)

	f.setCallers(holder("demoted", submitterRole) + holder("kept", submitterRole))
	wantStatus(t, revokedWatch(), codes.Unauthenticated, "UNAUTHENTICATED")
	wantStatus(t, stream.RecvMsg(new(pb.StreamStateResponse)), codes.Unauthenticated, "UNAUTHENTICATED")
	wantStatus(t, silentRestore.RecvMsg(new(pb.RestoreClusterResponse)), codes.Unauthenticated, "UNAUTHENTICATED")
	wantStatus(t, demotedWatch(), codes.PermissionDenied, "PERMISSION_DENIED")
	_, err = placing()
	wantStatus(t, err, codes.PermissionDenied, "PERMISSION_DENIED")
	f.awaitPending(0)

	f.submit(inNamespace("team", pod("news", "1")))
	for message := new(pb.WatchPlacementsResponse); len(message.GetEvents()) == 0; {
		message, err = keptWatch.Recv()
		check(t, err)
	}
}

func TestTokensAreCreatedAndRevokedWhileServing(t *testing.T) {
	f := newFort(t, "")
	var secret, id string
	f.afterLog("reloaded the access file", func() {
		var err error
		secret, id, err = bridge.CreateToken(f.security.AccessFile, "new", &bridge.Role{Role: "viewer", Clusters: []string{"*"}}, time.Now().Add(time.Hour))
		check(t, err)
	})
	ending := openWatch(f.bearing(secret), nil)

	good, err := os.ReadFile(f.security.AccessFile)
	check(t, err)
	f.afterLog("cannot reload the access file", func() { f.write(f.security.AccessFile, "callers: [{name: half") })
	check(t, tryCluster(f.bearing(secret)))
	f.write(f.security.AccessFile, string(good))

	check(t, bridge.RevokeTokens(f.security.AccessFile, id))
	wantStatus(t, ending(), codes.Unauthenticated, "UNAUTHENTICATED")
	contains(t, tryCluster(f.bearing(secret)), "revoked")
	equal(t, "tokens in the server's log", f.log.count(secret), 0)
}

func TestCertificatesAreReloaded(t *testing.T) {
	f := newFort(t, `- {name: fleet, certificates: ["node:*"], roles: [{role: node, clusters: [default], node: "*"}]}`)
	serverName := func() string {
		conn, err := (&tls.Dialer{Config: f.clientTLS(nil)}).DialContext(f.ctx, "tcp", f.server.Addr())
		check(t, err)
		defer conn.Close()
		return conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	f.afterLog("cannot reload the TLS certificate", func() { f.write(f.security.CertFile, certificatePEM(f.issue(f.ca, "keyless", time.Hour))) })
	equal(t, "after a bad file", serverName(), "first")
	f.afterLog("reloaded the TLS certificate", func() { f.serveAs(f.issue(f.ca, "second", time.Hour)) })
	equal(t, "after a good file", serverName(), "second")

	n7, nextCA := f.presenting(f.issue(f.ca, "node:n7", time.Hour)), f.issue(nil, "next", time.Hour)
	wantOutcomes(t, n7.register(node("n7", "1")), "created")
	wantStatus(t, failure(n7, n7.GetNode, &pb.GetNodeRequest{Name: "n8"}), codes.PermissionDenied, "PERMISSION_DENIED")
	wantStatus(t, tryCluster(f.presenting(f.issue(f.ca, "stranger", time.Hour))), codes.Unauthenticated, "UNAUTHENTICATED")
	equal(t, "another CA's certificate", status.Code(tryCluster(f.presenting(f.issue(nextCA, "node:n7", time.Hour)))), codes.Unavailable)

	ending := openWatch(n7, &pb.PodFilter{Node: "n7"})
	f.afterLog("cannot reload the client CA", func() { f.write(f.security.ClientCAFile, "") })
	check(t, tryCluster(n7))
	f.afterLog("reloaded the client CA", func() { f.write(f.security.ClientCAFile, certificatePEM(nextCA)) })
	wantStatus(t, ending(), codes.Unauthenticated, "UNAUTHENTICATED")
	wantStatus(t, tryCluster(n7), codes.Unauthenticated, "UNAUTHENTICATED")
	check(t, tryCluster(f.presenting(f.issue(nextCA, "node:n7", time.Hour))))
}

func TestClientCertificatesCanBeRequired(t *testing.T) {
	f := newFort(t, "", func(f *fort) { f.security.RequireClientCert = true })
	equal(t, "a token alone", status.Code(tryCluster(f.rig)), codes.Unavailable)
	both := f.presenting(f.issue(f.ca, "anyone", time.Hour))
	both.ctx = f.ctx
	check(t, tryCluster(both))
}

func TestHTTPHasTheSameRules(t *testing.T) {
	f := newFort(t, holder("eye", viewerRole)+holder("scraper", `{role: viewer, clusters: ["*"]}`)+
		"- {name: robot, certificates: [robot], roles: ["+viewerRole+"]}")
	ask := func(certificate *tls.Certificate, caller, method, path string) int {
		request, err := http.NewRequestWithContext(f.ctx, method, "https://"+f.server.HTTPAddr()+path, strings.NewReader("{}"))
		check(t, err)
		if request.Header.Set("Content-Type", "application/json"); caller != "" {
			request.Header.Set("Authorization", "Bearer "+tokenOf(caller))
		}
		response, err := (&http.Transport{TLSClientConfig: f.clientTLS(certificate), DisableKeepAlives: true}).RoundTrip(request)
		check(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	for request, want := range map[string][]int{ // for nobody, eye, scraper, root and robot
		"GET /metrics":         {401, 403, 200, 200, 403},
		"POST /v1/ListNodes":   {401, 200, 200, 200, 200},
		"POST /v1/RemoveNodes": {401, 403, 403, 200, 403},
	} {
		method, path, _ := strings.Cut(request, " ")
		got := each([]string{"", "eye", "scraper", "root"}, func(caller string) int { return ask(nil, caller, method, path) })
		equal(t, request, append(got, ask(f.issue(f.ca, "robot", time.Hour), "", method, path)), want)
	}
}

func TestAuditLog(t *testing.T) {
	f := newFort(t, holder("eye", viewerRole), func(f *fort) {
		f.security.AuditPolicyFile = f.security.AuditFile + ".yaml"
		f.write(f.security.AuditPolicyFile, `rules: [{level: none, callers: [eye]}, {level: metadata, calls: [ListNodes]}, {level: response}]`)
	})
	secretive := pod("web", "1")
	secretive.Annotations = labels{"password": "hunter2"}
	f.submit(secretive, &pb.PodSpec{Name: "\x1b[2J\u009b\u202e\n{}"})
	f.pod("web")
	call(f.rig, f.ListNodes, &pb.ListNodesRequest{PageSize: 77})
	eye := f.as("eye")
	check(t, tryCluster(eye))
	contains(t, failure(eye, eye.RemoveNodes, &pb.RemoveNodesRequest{}), "eye may not call RemoveNodes")
	contains(t, failure(f.as("nobody"), f.GetNode, &pb.GetNodeRequest{Name: "from-a-stranger"}), "unknown")
	restore, err := f.RestoreCluster(f.ctx)
	check(t, err)
	check(t, restore.Send(&pb.RestoreClusterRequest{Cluster: "copy", Data: []byte("backup")}))
	_, err = restore.CloseAndRecv()
	f.stop()

	data, readErr := os.ReadFile(f.security.AuditFile)
	check(t, readErr)
	lacks(t, string(data), "hunter2", "berth_secret", `"data"`, "page_size", "from-a-stranger", "\x1b", "\u009b", "\u202e")
	want := [][]string{
		{`"caller":"root","credential":"token `, `"address":"127.0.0.1:`, `"call":"SubmitPods","cluster":"default","seconds":`,
			`"items":2,"failed_items":1`, `"reason":"ERROR_REASON_INVALID_FIELD","field":"name"`, `"password":"(withheld)"`, `\u001b[2J\u009b\u202e\n{}`},
		{`"call":"GetPod"`, `"response":{`, `"password":"(withheld)"`},
		{`"call":"ListNodes"`},
		{`"caller":"eye"`, `"call":"RemoveNodes"`, `"error":{"code":7,"reason":"ERROR_REASON_PERMISSION_DENIED"}`},
		{`"stage":"end","credential":"token `, `"error":{"code":16,"reason":"ERROR_REASON_UNAUTHENTICATED"}`},
		{`"stage":"start"`, `"request":{"cluster":"copy"}`},
		{`"stage":"end"`, fmt.Sprintf(`"call":"RestoreCluster","cluster":"copy","error":{"code":%d,`, status.Code(err))},
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	equal(t, "lines in\n"+string(data), len(lines), len(want))
	for i, line := range lines {
		contains(t, line, want[i]...)
	}
}
