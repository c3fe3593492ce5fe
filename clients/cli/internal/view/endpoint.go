package view

import (
	"strconv"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	berth "github.com/berth-scheduler/berth/clients/go"
)

// Endpoint is where one pod can be reached.
type Endpoint struct {
	Pod       string   `json:"pod"`
	Ready     bool     `json:"ready"`
	Node      string   `json:"node"`
	Addresses []string `json:"addresses"`
	Ports     []string `json:"ports"`
	Region    string   `json:"region,omitempty"`
	Zone      string   `json:"zone,omitempty"`
	Subzone   string   `json:"subzone,omitempty"`
	Distance  int32    `json:"distance"`
}

// NewEndpoint flattens an endpoint.
func NewEndpoint(e *berth.Endpoint) Endpoint {
	entry := Endpoint{
		Pod:       Key(e.GetPod()).String(),
		Ready:     e.Ready,
		Node:      e.GetNode(),
		Addresses: append([]string{}, e.GetAddresses()...),
		Ports:     []string{},
		Region:    e.GetLocality().GetRegion(),
		Zone:      e.GetLocality().GetZone(),
		Subzone:   e.GetLocality().GetSubzone(),
		Distance:  e.GetDistance(),
	}
	for _, port := range e.GetPorts() {
		entry.Ports = append(entry.Ports, portText(port))
	}
	return entry
}

// EndpointTable has a row for each endpoint.
func EndpointTable(endpoints []Endpoint, withDistance bool) display.Table {
	return table(endpoints, []column[Endpoint]{
		{"POD", always, func(e *Endpoint) string { return e.Pod }},
		{"READY", always, func(e *Endpoint) string { return strconv.FormatBool(e.Ready) }},
		{"NODE", always, func(e *Endpoint) string { return e.Node }},
		{"ADDRESSES", always, func(e *Endpoint) string { return strings.Join(e.Addresses, ",") }},
		{"PORTS", always, func(e *Endpoint) string { return strings.Join(e.Ports, ",") }},
		{"REGION", ifAny, func(e *Endpoint) string { return e.Region }},
		{"ZONE", ifAny, func(e *Endpoint) string { return e.Zone }},
		{"SUBZONE", ifAny, func(e *Endpoint) string { return e.Subzone }},
		{"DISTANCE", when(withDistance), func(e *Endpoint) string { return display.Number(e.Distance) }},
	})
}
