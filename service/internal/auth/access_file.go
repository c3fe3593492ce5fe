package auth

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berth-scheduler/berth/internal/core/model"
	"github.com/berth-scheduler/berth/internal/syntax"
	"github.com/berth-scheduler/berth/internal/wire"
	"github.com/berth-scheduler/berth/service/internal/yamlfile"
)

// ParseAccess reads the contents of an access file.
func ParseAccess(path string, data []byte) (*Access, error) {
	document, err := yamlfile.Decode(path, data)
	if err != nil {
		return nil, err
	}
	file, err := readAccess(path, document)
	if err != nil {
		return nil, err
	}
	return file.access, nil
}

// An accessFile is an Access, and where its parts are written.
type accessFile struct {
	access  *Access
	callers *yaml.Node
	entries map[string]*yaml.Node // by caller
	tokens  []writtenToken
	claimed map[string]bool // certificates' names and patterns
}

type writtenToken struct {
	hash       tokenHash
	node, list *yaml.Node
}

func readAccess(path string, document *yaml.Node) (*accessFile, error) {
	root := yamlfile.Root(path, document)
	callers := root.Fields("callers")["callers"].Required("list who may call, or write callers: []")
	f := &accessFile{
		access:  &Access{tokens: map[tokenHash]tokenHolder{}, certificates: map[string]*caller{}},
		callers: callers.Node(), entries: map[string]*yaml.Node{}, claimed: map[string]bool{},
	}
	for _, entry := range callers.List() {
		f.readCaller(entry)
	}
	return f, root.Err()
}

func (f *accessFile) readCaller(entry yamlfile.Value) {
	fields := entry.Fields("name", "tokens", "certificates", "roles")
	c := &caller{name: readName(fields["name"].Required("give the caller a name for the audit log"))}
	if f.entries[c.name] != nil {
		fields["name"].Failf("there is another caller %q; join the two, or rename one", c.name)
	}
	f.entries[c.name] = entry.Node()

	for _, token := range fields["tokens"].List() {
		f.tokens = append(f.tokens, writtenToken{f.readToken(token, c), token.Node(), fields["tokens"].Node()})
	}
	onlyPatterns := len(fields["tokens"].List()) == 0
	for _, certificate := range fields["certificates"].List() {
		onlyPatterns = f.readCertificate(certificate, c) && onlyPatterns
	}
	for _, item := range fields["roles"].Required("list the caller's roles").List() {
		g := readGrant(item)
		if strings.Contains(g.node, "*") && !onlyPatterns {
			item.Failf("a * in node stands for the * in a certificate's name, and this caller has a token or a certificate without one; " +
				"name the node, or give that credential a caller of its own")
		}
		if g.role == node && slices.ContainsFunc(c.grants, func(other grant) bool { return other.role == node && other.node != g.node }) {
			item.Failf("a caller can be only one node; give each node a caller, or use a * in certificates and in node")
		}
		c.grants = append(c.grants, g)
	}
}

func (f *accessFile) readToken(token yamlfile.Value, c *caller) (hash tokenHash) {
	fields := token.Fields("sha256", "expires")
	// The text is not quoted back, as it may be the token itself.
	digest, err := hex.DecodeString(fields["sha256"].Required("make tokens with 'berth token create'").Text())
	if err != nil || len(digest) != len(hash) {
		fields["sha256"].Failf("is not 64 hexadecimal digits; write the token's SHA-256, never the token, or use 'berth token create'")
	}
	copy(hash[:], digest)
	if other, taken := f.access.tokens[hash]; taken {
		token.Failf("the caller %q has this token already; make another", other.name)
	}
	holder := tokenHolder{caller: c}
	if expires := fields["expires"]; expires.Given() {
		if holder.expires, _ = syntax.ParseTime(expires.Text()); holder.expires.IsZero() {
			expires.Failf("is not a time; write one such as 2030-01-31T12:00:00Z, with its zone")
		}
	}
	f.access.tokens[hash] = holder
	return hash
}

func (f *accessFile) readCertificate(certificate yamlfile.Value, c *caller) (isPattern bool) {
	name := readPattern(certificate)
	if f.claimed[string(name)] {
		certificate.Failf("%q is listed already; a certificate can be only one caller", name)
	}
	f.claimed[string(name)] = true
	if isPattern = strings.Contains(string(name), "*"); isPattern {
		f.access.patterns = append(f.access.patterns, certificatePattern{name, c})
	} else {
		f.access.certificates[string(name)] = c
	}
	return isPattern
}

func readGrant(item yamlfile.Value) grant {
	const knownRoles = "write admin, orchestrator, submitter, viewer or node"
	fields := item.Fields("role", "clusters", "namespaces", "max_priority", "volumes", "queues", "node")
	g := grant{role: role(fields["role"].Required(knownRoles).Text())}
	if !slices.Contains(roles, g.role) {
		fields["role"].Failf("%q is not a role; %s", g.role, knownRoles)
	}
	g.clusters = readNames(fields["clusters"], `name some, or write ["*"] for all`, everyCluster)

	// A limit that would be ignored is a mistake: its writer believes that it binds.
	onlyFor := func(owner role, keys ...string) bool {
		for _, key := range keys {
			if g.role != owner && fields[key].Given() {
				fields[key].Failf("limits only the role %s; remove it, or change the role", owner)
			}
		}
		return g.role == owner
	}
	if onlyFor(submitter, "namespaces", "max_priority", "volumes", "queues") {
		g.namespaces = readNames(fields["namespaces"], "name the namespaces that the submitter may use", "")
		if ceiling := fields["max_priority"]; ceiling.Given() {
			number, err := strconv.ParseInt(ceiling.Text(), 10, 32)
			if err != nil {
				ceiling.Failf("%q is not a priority; write a whole number that fits 32 bits", ceiling.Text())
			}
			g.maxPriority = int32(number)
		}
		for _, volume := range fields["volumes"].List() {
			g.volumes = append(g.volumes, readPattern(volume))
		}
		g.queues = readQueues(fields["queues"])
	}
	if onlyFor(node, "node") {
		g.node = string(readPattern(fields["node"].Required(`name the node, or write "*" for what the * in its certificate's name matches`)))
	}
	return g
}

// readQueues allows only the default queue unless it is told otherwise, since any other is somebody's share.
func readQueues(list yamlfile.Value) (queues []pattern) {
	if !list.Given() {
		return []pattern{model.DefaultQueue}
	}
	for _, item := range list.List() {
		readName(item)
		queues = append(queues, readPattern(item))
	}
	if len(queues) == 0 {
		list.Failf("is empty; name the queues that the submitter may use, or leave it out for %s alone", model.DefaultQueue)
	}
	return queues
}

// readNames reads a list that may not be empty, and in which only the wildcard may have a *.
func readNames(list yamlfile.Value, remedy, wildcard string) (names []string) {
	for _, item := range list.Required(remedy).List() {
		name := readName(item)
		if strings.Contains(name, "*") && name != wildcard {
			item.Failf("%q cannot be a pattern; %s", name, remedy)
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		list.Failf("is empty; %s", remedy)
	}
	return names
}

func readName(value yamlfile.Value) string {
	if refusal := wire.CheckName("", value.Text()); refusal != nil {
		value.Failf("%s", refusal.Message)
	}
	return value.Text()
}

func readPattern(value yamlfile.Value) pattern {
	if strings.Count(value.Text(), "*") > 1 {
		value.Failf("%q has more than one *; keep one", value.Text())
	}
	return pattern(value.Text())
}
