// Command speed measures Soothsum beside its alternatives, beside bare libp2p,
// and at scale. Run it through scripts/bench.sh. It needs Linux.
package main

import (
	"flag"
	"fmt"
	"log"
)

func main() {
	log.SetFlags(0)
	peer := flag.String("peer", "../bin/peer", "the `program` to run testnets with")
	data := flag.String("data", "", "a `folder` of data sets, with numbers/calories in it")
	volunteers := flag.String("volunteers", "", "a `folder` with a month's file for each volunteer of a campaign (default: made up)")
	flag.Parse()
	var err error
	switch flag.Arg(0) {
	case "alternatives":
		err = alternatives()
	case "wire":
		err = againstTheWire(*peer)
	case "scale":
		err = scale(*peer, *data)
	case "mpc":
		err = onShares()
	case "crowd":
		err = aCrowd(*peer)
	case "campaign":
		err = aCampaign(*peer, *volunteers)
	case "hour":
		err = anHour(*peer)
	case "commands":
		err = everyCommand(*peer)
	case serverCommand:
		err = playServer()
	case loneCloudCommand:
		err = serveLoneCloud()
	default:
		err = fmt.Errorf("%q is not one of alternatives, wire, scale, mpc, crowd, campaign, hour and commands", flag.Arg(0))
	}
	if err != nil {
		log.Fatal(err)
	}
}
