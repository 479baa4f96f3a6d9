// Command gendata writes the benchmark data into a folder.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/robotsieve/robotsieve/internal/synth"
)

func main() {
	size := synth.Full
	scale := flag.Float64("scale", 1, "multiplies the origins, documents and URLs")
	flag.Uint64Var(&size.Seed, "seed", size.Seed, "the seed")
	flag.BoolVar(&size.Zstd, "zstd", false, "compress the corpus with zstd rather than snappy")
	flag.Parse()
	if flag.NArg() != 1 || *scale < 0.001 {
		log.Fatal("usage: gendata [-scale 1] [-seed 1] [-zstd] DIR")
	}
	for _, n := range []*int{&size.Origins, &size.Documents, &size.URLs} {
		*n = int(float64(*n) * *scale)
	}
	if err := synth.Write(context.Background(), flag.Arg(0), size); err != nil {
		log.Fatal(err)
	}
}
