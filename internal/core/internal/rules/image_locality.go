package rules

import (
	"github.com/berth-scheduler/berth/internal/core/internal/cluster"
	"github.com/berth-scheduler/berth/internal/core/internal/nodeset"
)

// A node scores nothing for holding less than the first, and all for holding the second per image.
const (
	trivialImageBytes = 23 << 20
	largeImageBytes   = 1000 << 20
)

func addImageLocality(p *Plan) {
	if len(p.spec.Images) == 0 {
		return
	}
	scorer := &imageScorer{cluster: p.cluster}
	for _, image := range p.spec.Images {
		name := cluster.FullImageName(image)
		sizes := p.cluster.Measure(p.cluster.Key("image").Text(name), cluster.OnFacts, func(n *cluster.Node) int64 { return n.Images[name] })
		scorer.images = append(scorer.images, wantedImage{name, sizes})
	}
	p.score(scorer)
}

// imageScorer favours the nodes that hold the pod's images. An image counts in proportion to how many
// nodes hold it, or else all of its pods would pile onto the first node to get it.
type imageScorer struct {
	cluster *cluster.Cluster
	images  []wantedImage
}

type wantedImage struct {
	name  string
	sizes *cluster.LevelView
}

func (*imageScorer) Rule() string { return ImageLocality }

func (s *imageScorer) worth(size int64, holders int) float64 {
	return float64(int64(float64(size) * (float64(holders) / float64(s.cluster.Size()))))
}

func (s *imageScorer) Raw(feasible []*cluster.Node) []float64 {
	raw := make([]float64, len(feasible))
	for _, image := range s.images {
		holders := 0
		for n := range s.cluster.Nodes() {
			if _, ok := n.Images[image.name]; ok {
				holders++
			}
		}
		for i, n := range feasible {
			raw[i] += s.worth(n.Images[image.name], holders)
		}
	}
	return raw
}

func (s *imageScorer) Split(cells *nodeset.Cells) {
	for _, image := range s.images {
		if holders := s.cluster.ImageHolders(image.name); holders > 0 {
			cells.Split(image.sizes.Values(), func(size int64) float64 { return s.worth(size, holders) })
		}
	}
}

func (s *imageScorer) Normalize(raw []float64) {
	full := largeImageBytes * int64(len(s.images))
	for i, bytes := range raw {
		held := max(int64(min(bytes, float64(full))), trivialImageBytes)
		raw[i] = float64(maxScore * (held - trivialImageBytes) / (full - trivialImageBytes))
	}
}
