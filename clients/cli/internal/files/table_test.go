package files_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/berth-scheduler/berth/internal/core/model"
)

func TestTraceColumns(t *testing.T) {
	b := read(t,
		"a.csv", "sn,cpu_milli,memory_mib,gpu,model\nn0,32000,262144,0,\nn1,500,1024,2,P100\n",
		"b.csv", "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n"+
			"none,1,2,0,0,,LS,Failed,1,2,\nshare,1,2,1,460,T4|P100|T4,BE,Running,1,2,1\nwhole,1,2,4,1000,,LS,Running,1,2,1\n")
	equal(t, b.Warnings, nil)
	is(t, b.Nodes[0].Proto, `name: "n0" allocatable [{key: "cpu" value: "32000m"}, {key: "memory" value: "262144Mi"}]`)
	attributes := []model.Attribute{{Name: "model", Value: "P100"}}
	equal(t, b.Nodes[1].Model.Devices, []model.Device{{ID: "gpu-0", Kind: "gpu", Attributes: attributes}, {ID: "gpu-1", Kind: "gpu", Attributes: attributes}})
	is(t, b.Pods[0].Proto, `name: "none" requests [{key: "cpu" value: "1m"}, {key: "memory" value: "2Mi"}]`)
	is(t, b.Pods[1].Proto.Devices[0], `share_milli: 460 selector {key: "model" operator: OPERATOR_IN values: ["T4", "P100"]}`)
	is(t, b.Pods[2].Proto.Devices[0], `count: 4`)
}

func TestPlainColumns(t *testing.T) {
	b := read(t, "all.csv", `kind,name,zone,labels,label:rack,example.com/fpga,resource:slots,taints,pods,namespace,priority,node,ports,tolerations,memroy
Node,n,a,"x=1, y=",r1,2,3,k=v:NoSchedule|j:NoExecute,10,,,,,,
pod,p,a,x=1,,1,,,,ml,-5,n,80 53/UDP,k,1Gi
`)
	is(t, b.Nodes[0].Proto, `name: "n"
		labels [{key: "topology.kubernetes.io/zone" value: "a"}, {key: "x" value: "1"}, {key: "y"}, {key: "rack" value: "r1"}]
		allocatable [{key: "example.com/fpga" value: "2"}, {key: "slots" value: "3"}, {key: "pods" value: "10"}]
		taints [{key: "k" value: "v" effect: TAINT_EFFECT_NO_SCHEDULE}, {key: "j" effect: TAINT_EFFECT_NO_EXECUTE}]`)
	is(t, b.Pods[0].Proto, `namespace: "ml" name: "p" labels {key: "x" value: "1"} priority: -5 running {node: "n"}
		node_selector {key: "topology.kubernetes.io/zone" value: "a"} requests {key: "example.com/fpga" value: "1"}
		ports [{port: 80}, {port: 53 protocol: PROTOCOL_UDP}] tolerations {key: "k" any_value: true}`)
	equal(t, b.Warnings, []string{`all.csv:1: unknown columns are ignored: "memroy" (did you mean "memory"?); to read one, title it label:KEY or resource:NAME`})
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "name,cpu,memory_mib\na,1.5,1048576\nb,2,512\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean":           clean,
		"byte order mark": "\ufeff" + clean,
		"UTF-16 and tabs": utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":      "sep=;\nname;cpu;memory_mib\na;1,5;1.048.576\nb;2;512\n",
		"title":           "Nodes, as of May,,\n,,\n" + clean,
		"header case":     " Name , CPU ,Memory (MiB)\n a , 1.5 ,\"1,048,576\"\nb,2.0,5.12E+02",
		"blank rows":      "\nname,cpu,memory_mib,\n\na,1.5,1 048 576,\n,,,\n# a remark\n  \nb,2,512,\n\n",
		"two joined":      "name,cpu,memory_mib\na,1.5,1048576\nname,cpu,memory_mib\nb,2,512\n",
		"row numbers":     "#,name,cpu,memory_mib\n1,a,1.5,1048576\n2,b,2,512\n",
		"index column":    ",name,cpu,memory\n0,a,1500m,1 TiB\n1,b,2,512Mi\n",
	} {
		t.Run(name, func(t *testing.T) {
			b := read(t, "nodes.csv", content)
			equal(t, b.Warnings, nil)
			var got []model.NodeSpec
			for _, node := range b.Nodes {
				got = append(got, *node.Model)
			}
			equal(t, got, []model.NodeSpec{
				{Name: "a", Allocatable: model.Resources{{Name: "cpu", Amount: 1500}, {Name: "memory", Amount: 1 << 40}}},
				{Name: "b", Allocatable: model.Resources{{Name: "cpu", Amount: 2000}, {Name: "memory", Amount: 512 << 20}}},
			})
		})
	}
}

func TestTableNumbers(t *testing.T) {
	got := read(t, "pods.csv", "name,cpu_milli,memory_gib,priority\na,\"104,000\",1.500,\u221210\n").Pods[0].Proto
	is(t, got, `name: "a" requests [{key: "cpu" value: "104000m"}, {key: "memory" value: "1.500Gi"}] priority: -10`)
}

func TestNodesOrPods(t *testing.T) {
	for _, test := range []struct {
		file, content string
		nodes         int
	}{
		{"gpu-nodes.csv", "name,cpu\na,1\n", 1},
		{"nodes/Jobs 2026.csv", "name,cpu\na,1\n", 0},
		{"x.csv", "node,cpu\na,1\n", 1},
		{"x.csv", "pod,node\na,n\n", 0},
		{"x.csv", "name,taints\na,\n", 1},
		{"x.csv", "name,priority\na,1\n", 0},
		{"nodes.csv", "name,kind\na,pod\n", 0},
	} {
		b := read(t, test.file, test.content)
		if len(b.Nodes) != test.nodes || len(b.Pods) != 1-test.nodes {
			t.Errorf("%s with %q gave %d nodes and %d pods", test.file, test.content, len(b.Nodes), len(b.Pods))
		}
	}
	checkErrors(t, "x.csv", "name,cpu,memory,gpu\na,1,1Gi,0\n", `x.csv:1: these rows could be nodes or pods; put "nodes" or "pods" in the file's name`)
	checkErrors(t, "nodes.csv", "name,priority\na,1\n", `nodes.csv:1: the file's name suggests nodes, but the column "priority" suggests pods`)
}

func TestTableWarnings(t *testing.T) {
	b := read(t, "pods.csv", "name,cpu,model,memory\na,,bert,1Gi\nb,,bert,1Gi\nc,1\n#N/A,1,bert,1Gi\n")
	equal(t, b.Warnings, []string{
		`pods.csv:1: unknown columns are ignored: "model" (did you mean "node"?); to read one, title it label:KEY or resource:NAME`,
		`pods.csv:5: the row starts with #, so it is skipped as a remark; to have it read, put its first cell in quotes`,
		`pods.csv:2: pod "a" and 1 more: cpu is empty, and is taken as none; write 0 if that is meant`,
		`pods.csv:4: pod "c": the row has fewer cells than the header, and the last are taken as empty; check that the file is complete`,
	})
}

func TestTableErrors(t *testing.T) {
	checkErrors(t, "pods.csv",
		"Title\n\nname,memory\n\na,16\n", `pods.csv:5: pod "a": requests.memory: "16" would be bytes; give its unit, as in 16Mi or 16Gi`,
		"name,memory\na,2GB\n", `pods.csv:2: pod "a": requests.memory: "2GB" is not a quantity; write 2G or 2Gi`,
		"name,memory_gib\na,2Mi\n", `pods.csv:2: pod "a": memory_gib: "2Mi" has a unit, but so has the column's title`,
		"name,cpu_milli\na,32.000\n", `pods.csv:2: pod "a": cpu_milli: "32.000" could be thousands or a fraction; write 32000`,
		"name,cpu\na,\"1,500\"\n", `pods.csv:2: pod "a": cpu: "1,500" could be thousands or a fraction`,
		"name;cpu_milli\na;1,500\n", `pods.csv:2: pod "a": cpu_milli: "1,500" could be thousands or a fraction`,
		"name;cpu\na;1,500\n", `pods.csv:2: pod "a": cpu: "1,500" could be thousands or a fraction`,
		"name,cpu_milli\na,n/a\n", `pods.csv:2: pod "a": cpu_milli: "n/a" is not a number`,
		"name,memory_mib\na,99999999999999999999\n", `pods.csv:2: pod "a": requests.memory: "99999999999999999999Mi" is too large`,
		"name,cpu\na,1,5\n", `pods.csv:2: pod "a": the row has 3 cells and the header 2`,
		"name,cpu\na;1\n", `pods.csv:2: pod "a;1": the row has 1 cell and the header 2`,
		"name,cpu\na,1\nTotal,1\n", `pods.csv:3: pod "Total": this looks like a row of totals`,
		"```csv\nname,cpu\na,1\n```\n", "pods.csv:4: pod \"```\": this is Markdown",
		"name,cpu\n\"a,1\nb,2\n", `pods.csv:2: extraneous or missing " in quoted-field`,
		"name,cpu,cpu_milli\na,1,1\n", `pods.csv:1: the columns "cpu" and "cpu_milli" both give the cpu`,
		"name,num_gpu,gpu_milli\na,2,500\n", `pods.csv:2: pod "a": gpu_milli: 500 does not go with 2 GPUs`,
		"name,kind,taints\na,pod,k:NoSchedule\n", `pods.csv:2: pod "a": taints: a pod has no such field`,
		"name,kind\na,vm\n", `pods.csv:2: kind: "vm" is not known; write node or pod`,
		"name,labels\na,x\n", `pods.csv:2: pod "a": labels: "x" has no value`,
		"name,cpu\n", "pods.csv:1: there is a header but no rows",
		"a,1\nb,2\n", "pods.csv: no header in the first 50 lines",
		"namespace,node\nml,n\n", "pods.csv: no header in the first 50 lines; it needs a name column",
	)
}
