package behaviours

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

// behaviours is the list. Each has a server of its own, and may kill it.
var behaviours = []struct {
	name string
	show func(*scene)
}{
	{"place returns the node", placeReturnsTheNode},
	{"place raises the reason", placeRaisesTheReason},
	{"place waits for room across a restart", placeWaitsForRoom},
	{"place_all keeps the results beside a refusal", placeAllKeepsResults},
	{"place_again gives another node", placeAgainGivesAnotherNode},
	{"plain values make the specs", plainValuesMakeSpecs},
	{"plain values reach models and regions", plainValuesForModelsAndRegions},
	{"a resize is confirmed", resizeIsConfirmed},
	{"reports take placements", reportsTakePlacements},
	{"reads give the answer or the reason", readsGiveAnswerOrReason},
	{"every call has the client's cluster and source", callsHaveClusterAndSource},

	{"a batch may have more items than a call", batchOfManyItems},
	{"a batch may have more bytes than a call", batchOfManyBytes},

	{"place_group returns every placement, in one domain", groupIsPlacedInOneDomain},
	{"place_group leaves out extra members without room", groupLeavesOutExtras},
	{"place_group raises the reason and leaves nothing behind", refusedGroupLeavesNothing},
	{"place_group refuses what one call cannot carry", groupTooLargeForACall},
	{"place_group waits for room across a restart", groupWaitsAcrossRestart},
	{"a retried place_group makes no duplicate", retriedGroup},
	{"a place_group that fails leaves nothing behind", failedGroupLeavesNothing},
	{"place_all keeps a group in one call", placeAllKeepsGroupWhole},
	{"submit keeps a group in one call", submitKeepsGroupWhole},
	{"a group is listed and explained", groupIsListedAndExplained},
	{"queues are set, listed and removed across a restart", queuesOutlastRestart},
	{"plain values reach queues, licences and leases", plainValuesForSharing},

	{"a retried submit makes no duplicate", retriedSubmit},
	{"a retried place makes no duplicate", retriedPlace},
	{"a release is retried only with uids", retriedRelease},
	{"retries end with the retry time", retriesEnd},
	{"retries are told of", retriesAreToldOf},
	{"overload is waited out", overloadIsWaitedOut},
	{"a deadline ends the retries", deadlineEndsRetries},
	{"a deadline ends a wait for room", deadlineEndsWait},
	{"a place that fails leaves nothing behind", failedPlaceLeavesNothing},

	{"a watch resumes with no gap or repeat", watchResumes},
	{"a watch drops an unfinished snapshot", watchDropsUnfinishedSnapshot},
	{"a watch tells of a reset", watchTellsOfReset},
	{"a watch starts from a stored cursor", watchStartsFromCursor},
	{"a watch that is refused ends", refusedWatchEnds},
	{"a watch fails when its client is closed", watchFailsWithClient},
	{"a mirror follows restarts and resets", mirrorFollows},

	{"a source resyncs after a restart", sourceResyncs},
	{"a source sends again what was not acknowledged", sourceSendsAgain},
	{"a source that is replaced stops", replacedSourceStops},
	{"heartbeats outlast a restart", heartbeatsOutlastRestart},

	{"TLS checks both sides", tlsChecksBothSides},
	{"a token goes with every call", tokenGoesWithEveryCall},
	{"any of several addresses serves", severalAddresses},
}

// atOnce is how many behaviours run together. They mostly wait, so it is more than t.Parallel allows.
const atOnce = 12

var chosen = flag.String("drivers", "go", "the libraries to test: all, or some of go,python,asyncio,typescript")

func TestBehaviours(t *testing.T) {
	names := strings.Split(*chosen, ",")
	if *chosen == "all" {
		names = slices.Sorted(maps.Keys(drivers))
	}
	turns := make(chan struct{}, atOnce)
	var libraries sync.WaitGroup
	for _, name := range names {
		libraries.Go(func() { t.Run(name, func(t *testing.T) { showAll(t, startDriver(t, name), turns) }) })
	}
	libraries.Wait()
}

func showAll(t *testing.T, d *driver, turns chan struct{}) {
	var running sync.WaitGroup
	for _, behaviour := range behaviours {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(behaviour.name, func(t *testing.T) { behaviour.show(newScene(t, d)) })
		})
	}
	running.Wait()
}
