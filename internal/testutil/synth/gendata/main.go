// Command gendata writes the benchmark data into a folder.
package main

import (
	"context"
	"flag"
	"log"
	"strings"

	"github.com/robotsieve/robotsieve/internal/testutil/synth"
)

func main() {
	size := synth.Full
	scale := flag.Float64("scale", 1, "multiplies the origins, documents and URLs")
	parts := flag.String("parts", strings.Join(synth.Parts, ","), "what to write")
	flag.Uint64Var(&size.Seed, "seed", size.Seed, "the seed")
	flag.BoolVar(&size.Zstd, "zstd", false, "compress the corpus with zstd rather than snappy")
	flag.Float64Var(&size.OptOuts, "opt-outs", synth.UsualOptOuts, "about the share of the rows that are dropped")
	pages := flag.Bool("pages", false, "write no parts, but add a fetch of each URL to the index in DIR")
	flag.Parse()

	if flag.NArg() != 1 {
		log.Fatal("usage: gendata [-scale 1] [-seed 1] [-zstd] [-opt-outs 0.08] [-parts text,urls | -pages] DIR")
	}
	if *scale < 0.001 {
		log.Fatal("-scale must be 0.001 or more")
	}
	if size.OptOuts <= 0 || size.OptOuts > synth.MaxOptOuts {
		log.Fatalf("-opt-outs must be above 0, and at most %g", synth.MaxOptOuts)
	}

	for _, n := range []*int{&size.Origins, &size.Documents, &size.URLs} {
		*n = int(float64(*n) * *scale)
	}

	var err error
	if *pages {
		err = addPages(context.Background(), flag.Arg(0), size)
	} else {
		err = synth.Write(context.Background(), flag.Arg(0), size, strings.Split(*parts, ",")...)
	}
	if err != nil {
		log.Fatal(err)
	}
}
