//go:build ignore

// Registers a node with the server at the given address, places a pod, and prints its node.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	berth "github.com/berth-scheduler/berth/clients/go"
)

func main() {
	ctx := context.Background()
	client, err := berth.Dial(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	if _, err := client.RegisterNodes(ctx, berth.Node{Name: "go", CPU: "1"}.Spec()); err != nil {
		log.Fatal(err)
	}
	placement, err := client.Place(ctx, 0, berth.Pod{Name: "from-go", CPU: "1"}.Spec())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(placement.GetNode())
}
