// Package doctest runs the code in the README and the clients' pages.
//
// Every go, python and ts block is a program, and so is an sh block that uses curl, grpcurl or protoc.
// Each runs in an empty folder against a server of its own, which has the nodes n1 in zone a and n2 in
// zone b, with 8 CPUs and 32 GiB each. That server's addresses replace 127.0.0.1:7420 and :7421.
//
// A text block straight after a program is what it prints, and "..." there matches anything. A go block
// with no package clause is the body of a function that has ctx and client, and may return an error.
//
// A comment on the line before a block changes how it is run:
//
//	<!-- continue -->    as more of the last program in its language
//	<!-- empty -->       against a server with no nodes
//	<!-- from: PATH -->  not at all: it must be an excerpt of that file, with a line of "..." for each gap
//
// Plain go test runs the Go programs and checks the excerpts. With -tags tools it runs the rest too, which
// needs bash, curl, jq, grpcurl, protoc with grpc_ruby_plugin, a built clients/typescript, and a $PYTHON
// (python3 by default) that has the Python client's dependencies.
package doctest
