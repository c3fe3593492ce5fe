package auth

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

func mustParse(t *testing.T, text string) *Access {
	t.Helper()
	access, err := ParseAccess("access.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return access
}

func TestMistakesInAnAccessFile(t *testing.T) {
	withRole := func(role string) string { return "callers:\n- name: a\n  roles:\n  - " + role }
	with := func(field string) string { return "callers:\n- name: a\n  roles: []\n  " + field }
	hash := strings.Repeat("ab", 32)
	for text, want := range map[string]string{
		"":                                      "access.yaml: the file is empty",
		"callers: [":                            "access.yaml:1: not valid YAML",
		"callers:\n\t- name: a":                 "access.yaml:2: not valid YAML: found character that cannot start any token; indent with spaces",
		"```\ncallers: []\n```":                 "remove the ``` lines",
		"callers:\n- name:\u00a0a\n  roles: []": "no-break spaces",
		"callers: []\n---\ncallers: []":         "more than one document",
		"- a":                                   "access.yaml:1: the file: is not a mapping",
		"callers: [{roles: []}]":                ":1: callers[0].name: is missing",
		with("role: admin"):                     `:4: callers[0]: has the unknown key "role"; the keys here are name, tokens, certificates, roles`,
		with("roles: []"):                       ":4: callers[0].roles: is given twice",
		with("\n- {name: a, roles: []}"):        `:5: callers[1].name: there is another caller "a"`,

		with("tokens: [{sha256: berth_PASTED}]"):                         ":4: callers[0].tokens[0].sha256: is not 64 hexadecimal digits",
		with("tokens: [berth_PASTED]"):                                   "tokens[0]: is not a mapping",
		with("tokens: [{sha256: " + hash + ", expires: soon}]"):          "expires: is not a time",
		with("tokens: [{sha256: " + hash + ", expires: }]"):              "expires: is empty",
		with("tokens: [{sha256: " + hash + "}, {sha256: " + hash + "}]"): "has this token already",
		with("certificates: x"):                                          "certificates: is not a list",
		with("certificates: [x, x]"):                                     "is listed already",
		with("certificates: [&x x, *x]"):                                 "aliases are not read",
		with("certificates: ['*.*']"):                                    "more than one *",

		withRole("{role: boss, clusters: [a]}"):                                                    `:4: callers[0].roles[0].role: "boss" is not a role`,
		withRole("{role: admin}"):                                                                  "clusters: is missing",
		withRole("{role: admin, clusters: []}"):                                                    "clusters: is empty",
		withRole("{role: admin, clusters: [prod-*]}"):                                              "cannot be a pattern",
		withRole("{role: viewer, clusters: [a], namespaces: [b]}"):                                 "namespaces: limits only the role submitter",
		withRole("{role: submitter, clusters: [a]}"):                                               "namespaces: is missing",
		withRole("{role: submitter, clusters: [a], namespaces: [b], max_priority: 1e99}"):          "is not a priority",
		withRole("{role: submitter, clusters: [a], namespaces: [b], queues: []}"):                  "queues: is empty",
		withRole("{role: orchestrator, clusters: [a], queues: [b]}"):                               "queues: limits only the role submitter",
		withRole("{role: node, clusters: [a]}"):                                                    "node: is missing",
		withRole("{role: node, clusters: [a], node: '*'}\n  certificates: [n1]"):                   "a certificate without one",
		withRole("{role: node, clusters: [a], node: x}\n  - {role: node, clusters: [b], node: y}"): "only one node",
	} {
		_, err := ParseAccess("access.yaml", []byte(text))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "PASTED") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnExpiryNeedsAZoneButNoOneSpelling(t *testing.T) {
	const file = "callers: [{name: a, roles: [], tokens: [{sha256: %x, expires: '%s'}]}]"
	want := time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)
	for _, text := range []string{"2030-01-31 12:00:00Z", "2030-01-31T13:00:00+0100", "2030-01-31 07:00:00-05"} {
		access := mustParse(t, fmt.Sprintf(file, hashToken("secret"), text))
		if got := access.tokens[hashToken("secret")].expires; !got.Equal(want) {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	if _, err := ParseAccess("access.yaml", fmt.Appendf(nil, file, hashToken("secret"), "2030-01-31 12:00:00")); err == nil {
		t.Error("a time without a zone was taken")
	}
}

func TestWhoACredentialIs(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	access := mustParse(t, fmt.Sprintf(`callers:
- {name: brief, tokens: [{sha256: %x, expires: 2030-01-01T01:00:00Z}], roles: []}
- {name: fleet, certificates: ["*.nodes.test", "spiffe://test/node/*"], roles: []}
- {name: gateway, certificates: [gate.nodes.test], roles: []}`, hashToken("secret")))
	root := &x509.Certificate{Raw: []byte("root"), NotAfter: now.Add(2 * time.Hour)}
	presenting := func(leaf x509.Certificate) credential {
		leaf.NotAfter = now.Add(time.Hour)
		return credential{chains: [][]*x509.Certificate{{&leaf, root}}}
	}
	header := func(values ...string) credential { return newCredential(values, nil) }
	for i, test := range []struct {
		credential credential
		want       string
	}{
		{header("bearer secret"), "brief "},
		{header("Bearer secret", "Bearer secret"), ""},
		{header("Basic secret"), ""},
		{header("Bearer "), ""},
		{header(fmt.Sprintf("Bearer %x", hashToken("secret"))), ""},
		{presenting(x509.Certificate{Subject: pkix.Name{CommonName: "n1.nodes.test"}}), "fleet n1"},
		{presenting(x509.Certificate{URIs: []*url.URL{{Scheme: "spiffe", Host: "test", Path: "/node/n2"}}}), "fleet n2"},
		{presenting(x509.Certificate{DNSNames: []string{"n3.nodes.test", "gate.nodes.test"}}), "gateway "},
		{presenting(x509.Certificate{DNSNames: []string{"*.nodes.test", ".nodes.test", "n1.nodes.test.other"}}), ""},
	} {
		at := func(instant time.Time) string {
			who, err := access.identify(test.credential, &Authorities{roots: []*x509.Certificate{root}}, instant)
			if err != nil {
				return ""
			}
			return who.name + " " + who.starred
		}
		if got, later := at(now), at(now.Add(time.Hour+time.Second)); got != test.want || later != "" {
			t.Errorf("case %d: got %q and, once expired, %q; want %q and nobody", i, got, later, test.want)
		}
	}
}

func TestGrantsDoNotLendEachOtherTheirReach(t *testing.T) {
	who := mustParse(t, `callers:
- name: a
  certificates: [a]
  roles:
  - {role: submitter, clusters: [x], namespaces: [low], max_priority: -1}
  - {role: submitter, clusters: [x], namespaces: [high], max_priority: 9}
  - {role: submitter, clusters: [y], namespaces: [low], max_priority: 9}`).identifyCertificate([]string{"a"})
	for _, test := range []struct {
		cluster, namespace string
		priority           int32
		allowed            bool
	}{{"x", "low", -1, true}, {"x", "low", 0, false}, {"x", "high", 9, true}, {"y", "low", 9, true}, {"y", "high", 0, false}} {
		request := &pb.SubmitPodsRequest{Pods: []*pb.PodSpec{{Namespace: test.namespace, Priority: test.priority}}}
		if _, err := who.authorize(pb.PodService_SubmitPods_FullMethodName, test.cluster, request); (err == nil) != test.allowed {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestACallWithoutARuleIsDeniedToAll(t *testing.T) {
	root := mustParse(t, `callers: [{name: a, certificates: [a], roles: [{role: admin, clusters: ["*"]}]}]`).identifyCertificate([]string{"a"})
	if _, err := root.authorize("/berth.v1.PodService/New", "default", nil); status.Code(err) != codes.PermissionDenied {
		t.Fatalf("got %v", err)
	}
}
