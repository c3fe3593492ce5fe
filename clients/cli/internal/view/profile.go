package view

import (
	"fmt"
	"strings"

	"github.com/berth-scheduler/berth/clients/cli/internal/display"
	pb "github.com/berth-scheduler/berth/gen/berth/v1"
)

// Profile is a way to score nodes.
type Profile struct {
	Profile string           `json:"profile"`
	Base    string           `json:"base"`
	Weights map[string]int32 `json:"weights"`
	Numbers []NumberWeight   `json:"numbers"`
}

// NumberWeight scores nodes by one of their named numbers.
type NumberWeight struct {
	Name   string  `json:"name"`
	Weight int32   `json:"weight"`
	Best   float64 `json:"best"`
	Worst  float64 `json:"worst"`
}

// NewProfile flattens a profile.
func NewProfile(profile *pb.Profile) Profile {
	entry := Profile{profile.GetName(), profile.GetBase(), orEmpty(profile.GetWeights()), []NumberWeight{}}
	for _, n := range profile.GetNumbers() {
		entry.Numbers = append(entry.Numbers, NumberWeight{n.GetName(), n.GetWeight(), n.GetBest(), n.GetWorst()})
	}
	return entry
}

// ProfileTable has a row for each profile.
func ProfileTable(profiles []Profile) display.Table {
	return table(profiles, []column[Profile]{
		{"PROFILE", always, func(p *Profile) string { return p.Profile }},
		{"BASE", always, func(p *Profile) string { return p.Base }},
		{"NUMBERS", ifAny, func(p *Profile) string {
			var numbers []string
			for _, n := range p.Numbers {
				numbers = append(numbers, fmt.Sprintf("%s=%d (best %g, worst %g)", n.Name, n.Weight, n.Best, n.Worst))
			}
			return strings.Join(numbers, ",")
		}},
		{"WEIGHTS", always, func(p *Profile) string { return strings.Join(display.Pairs(p.Weights), ",") }},
	})
}
