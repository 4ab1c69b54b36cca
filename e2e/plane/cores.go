package plane

import (
	"errors"
	"os"
	"runtime"
	"strconv"
)

// nicenessVariable tells the launcher how to run the API server.
const nicenessVariable = "FLUXWAVE_E2E_API_NICENESS"

// ShareCores is for a run that keeps every core busy, and measures nothing. It must come before Start.
//
// This process and those that it starts get half of the cores, but for the webhook and the watcher. On 2 cores, they
// then need a fifth less CPU time. All of them wait for the API server, which goes first if the user may raise a priority.
func ShareCores() error {
	half := max(runtime.GOMAXPROCS(0)/2, 1)
	runtime.GOMAXPROCS(half)
	return errors.Join(os.Setenv("GOMAXPROCS", strconv.Itoa(half)), os.Setenv(nicenessVariable, "-10"))
}
