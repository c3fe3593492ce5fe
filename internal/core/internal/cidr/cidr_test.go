package cidr_test

import (
	"math/big"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/berth-scheduler/berth/internal/core/internal/cidr"
	"github.com/berth-scheduler/berth/internal/core/model"
)

func block(prefix string, nodeBits int32) model.PodRange {
	return model.PodRange{Prefix: netip.MustParsePrefix(prefix), NodeBits: nodeBits}
}

// partsOf lists a block's parts by plain arithmetic.
func partsOf(b model.PodRange) (parts []netip.Prefix) {
	first := b.Prefix.Addr()
	for i := range int64(1) << (int(b.NodeBits) - b.Prefix.Bits()) {
		n := new(big.Int).Lsh(big.NewInt(i), uint(first.BitLen()-int(b.NodeBits)))
		address, _ := netip.AddrFromSlice(n.Add(n, new(big.Int).SetBytes(first.AsSlice())).FillBytes(first.AsSlice()))
		parts = append(parts, netip.PrefixFrom(address, int(b.NodeBits)))
	}
	return parts
}

func TestLedgerGivesTheLowestFreePart(t *testing.T) {
	blocks := []model.PodRange{
		block("10.0.4.0/22", 24), block("10.0.0.0/21", 24), // one is the other, widened
		block("10.1.0.0/23", 26), block("10.2.0.0/24", 24), block("255.255.255.252/30", 32),
		block("fd00::/62", 65), block("ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffc/126", 128),
	}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		ledger, b := cidr.NewLedger(), blocks[0]
		var holds []netip.Prefix // one for each holder
		for step := range 300 {
			if random.IntN(15) == 0 {
				b = blocks[random.IntN(len(blocks))]
			}
			parts := partsOf(b)
			want := slices.IndexFunc(parts, func(part netip.Prefix) bool { return !slices.Contains(holds, part) })
			got, ok := ledger.Free(b)
			if ok != (want >= 0) || ok && got != parts[want] {
				t.Fatalf("seed %d, step %d: got %v, %t from %v while %v are held", seed, step, got, ok, b, holds)
			}

			if len(holds) > 0 && random.IntN(2) == 0 {
				at := random.IntN(len(holds))
				ledger.Hold(holds[at:at+1], -1)
				holds = slices.Delete(holds, at, at+1)
				continue
			}
			if !ok || random.IntN(4) == 0 {
				got = parts[random.IntN(len(parts))]
			}
			ledger.Hold([]netip.Prefix{got}, +1)
			holds = append(holds, got)
		}
		slices.SortFunc(holds, netip.Prefix.Compare)
		if got, want := slices.SortedFunc(ledger.Held(), netip.Prefix.Compare), slices.Compact(holds); !slices.Equal(got, want) {
			t.Fatalf("seed %d: holds %v, want %v", seed, got, want)
		}
	}
}

func TestCapacity(t *testing.T) {
	for b, want := range map[model.PodRange]int{
		block("10.0.0.0/24", 24): 1,
		block("10.0.0.0/16", 24): 256,
		block("fd00::/48", 64):   65536,
		block("::/0", 128):       1 << 30, // it must not overflow
	} {
		if got := cidr.Capacity(b); got != want {
			t.Errorf("%v has %d parts, want %d", b, got, want)
		}
	}
}
