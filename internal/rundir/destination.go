package rundir

import (
	"context"
	"slices"

	"github.com/robotsieve/robotsieve/internal/errs"
	"github.com/robotsieve/robotsieve/storage"
)

// CheckDestination is the rule for every file or folder that a command is told to write. It may not be, hold or
// lie inside anything that the command reads, and may not lie inside the folder of any run.
//
// The inputs are files, folders or globs, and empty names are passed over. For a folder, files are the paths that
// will be written below it, which no glob among the inputs may match.
func CheckDestination(ctx context.Context, store *storage.Store, name string, inputs []string, files ...string) error {
	if err := storage.CheckWritable(name); err != nil {
		return errs.Usagef("%w", err)
	}
	place := storage.Locate(name)
	shown := storage.Public(name)
	for _, input := range inputs {
		if input == "" {
			continue
		}
		inside := place.Within(input)
		holds := storage.Locate(input).Within(name)
		switch {
		case inside && holds:
			return errs.Usagef("%s would overwrite the input %s: write elsewhere", shown, storage.Public(input))
		case holds:
			return errs.Usagef("the input %s is inside the output folder %s: choose another",
				storage.Public(input), shown)
		case inside || place.MatchedBy(input, files):
			return errs.Usagef("%s is inside the input %s, where it would be read as input: choose another",
				shown, storage.Public(input))
		}
	}

	for _, dir := range place.Above() {
		if (Dir{Store: store, Path: dir}).holdsRun(ctx) {
			return errs.Usagef("%s is inside a run's folder, %s, which would then not verify: write elsewhere",
				shown, dir)
		}
	}
	return nil
}

// runMarks are the sets of files that tell the folder of a Job or an apply.Job, with or without its .work.
var runMarks = [][]string{{JobPath}, {ManifestPath, SummaryPath}, {ApplyJobPath}, {AppliedPath}}

// holdsRun is false for a folder that cannot be read, as those above a user's own prefix in a bucket often are.
func (d Dir) holdsRun(ctx context.Context) bool {
	lacks := func(rel string) bool {
		_, err := d.Store.Stat(ctx, d.Join(rel))
		return err != nil
	}
	return slices.ContainsFunc(runMarks, func(marks []string) bool { return !slices.ContainsFunc(marks, lacks) })
}

// IndexParts names what an index reads and removes in its folder. Other files may lie beside them.
func IndexParts(dir string) []string {
	if dir == "" {
		return nil
	}
	return []string{storage.Join(dir, "index.json"), storage.Join(dir, "layers"), storage.Join(dir, "pending")}
}

// CheckIndexDestination is CheckDestination for an index, whose folder may hold its sources.
func CheckIndexDestination(ctx context.Context, store *storage.Store, dir string, inputs []string) error {
	if (Dir{Store: store, Path: dir}).holdsRun(ctx) {
		return errs.Usagef("%s is a run's folder, which would then not verify: keep the index elsewhere", dir)
	}
	beside := func(input string) bool {
		place := storage.Locate(input)
		return place.Within(dir) && !storage.Locate(dir).Within(input) &&
			!slices.ContainsFunc(IndexParts(dir), place.Within)
	}
	inputs = slices.DeleteFunc(slices.Clone(inputs), beside)
	return CheckDestination(ctx, store, dir, inputs, "index.json", "layers/0/sources.json.zst")
}
