package model

// Choice is how a pod came by its node.
type Choice uint8

// The choices. Zero means that nothing was noted.
const (
	ChoseBestScore Choice = iota + 1
	ChoseNamed
	ChosePreferred
	ChoseRoomKept
	ChoseMoved
	ChoseLastResort
	ChoseWithGroup
	ChoseNearGroup
	Adopted
)

// Decision is why a pod got its node, as noted at the time. It is packed into four bytes that a Pod had
// to spare, since one byte more would put every pod in the allocator's next size, 64 bytes up.
type Decision uint32

// The parts of a decision, from its lowest bit.
const (
	choiceBits  = 4
	scoreBits   = 7
	profileBits = 14

	fitShift     = choiceBits
	balanceShift = fitShift + scoreBits
	profileShift = balanceShift + scoreBits
)

// NewDecision packs a choice, the name of a profile, and a node's scores from 0 to 100.
func NewDecision(choice Choice, profile string, fit, balance int64) Decision {
	return Decision(choice) | Decision(fit)<<fitShift | Decision(balance)<<balanceShift | profileTag(profile)<<profileShift
}

// Choice returns how the node was chosen.
func (d Decision) Choice() Choice { return Choice(d.part(0, choiceBits)) }

// Scores returns the node's resource scores, before their weights.
func (d Decision) Scores() (fit, balance int32) {
	return d.part(fitShift, scoreBits), d.part(balanceShift, scoreBits)
}

// Profile returns which of the names is that of the decision's profile, or "" unless just one may be.
func (d Decision) Profile(names []string) (found string) {
	for _, name := range names {
		if profileTag(name) != d>>profileShift {
			continue
		}
		if found != "" {
			return ""
		}
		found = name
	}
	return found
}

func (d Decision) part(shift, bits int) int32 { return int32(d >> shift & (1<<bits - 1)) }

// profileTag is a name's FNV-1a hash, folded. It is stored, so it must never change.
func profileTag(name string) Decision {
	hash := uint32(2166136261)
	for i := range len(name) {
		hash = (hash ^ uint32(name[i])) * 16777619
	}
	return Decision(hash>>profileBits^hash) & (1<<profileBits - 1)
}
