package pipeline

// This file puts a run's evidence into its folder. Each input notes what it needs of the index beside its checkpoint,
// so the step that ends the run can copy that part without the corpus, whichever shard or attempt read it.

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/robotsieve/robotsieve/audit"
	"github.com/robotsieve/robotsieve/internal/ordered"
	"github.com/robotsieve/robotsieve/internal/rundir"
	"github.com/robotsieve/robotsieve/robotsindex"
	"github.com/robotsieve/robotsieve/sources"
	"github.com/robotsieve/robotsieve/storage"
)

func isEvidenceWord(word string) bool {
	return strings.EqualFold(strings.TrimSpace(word), rundir.EvidenceDir)
}

func (j *Job) writesEvidence() bool { return slices.ContainsFunc(j.Write, isEvidenceWord) }

func (j *Job) evidenceMode() rundir.EvidenceMode {
	out := rundir.Dir{Store: j.Store, Path: j.Out}
	switch {
	case out.IsEvidenceDir(j.Index):
		return rundir.EvidenceIndex
	case j.writesEvidence():
		return rundir.EvidenceCopy
	}
	return ""
}

// jobFiles leaves out of a listing the job's index, which it neither owns nor may remove.
func (p *plan) jobFiles(files rundir.Listing) rundir.Listing {
	if p.record.Settings.Evidence != rundir.EvidenceIndex {
		return files
	}
	return files.WithoutEvidence()
}

// listsEvidence reports whether a manifest has every file of the folder's evidence.
func listsEvidence(m *rundir.Manifest, files rundir.Listing) bool {
	listed := rundir.SumsByPath(m.Outputs)
	return !slices.ContainsFunc(files.Evidence(), func(rel string) bool { return listed[rel].SHA256 == "" })
}

// needs is what one input needs of the index. It is safe for concurrent use.
type needs struct {
	mu   sync.Mutex
	part robotsindex.Part
}

// newNeeds returns nil for a job that copies no evidence.
func newNeeds(settings *rundir.Settings, index *robotsindex.Index) *needs {
	if settings.Evidence != rundir.EvidenceCopy {
		return nil
	}
	return &needs{part: robotsindex.Part{Pages: index.HasPages()}}
}

func (n *needs) add(pages *sources.Pages) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for row := range pages.URLs {
		n.part.Add(pages.FirstURL(row))
	}
	for _, url := range pages.MoreURLs {
		n.part.Add(url)
	}
}

func (n *needs) write(ctx context.Context, f rundir.Dir, in *audit.Input) (storage.Sum, error) {
	data := n.part.Encode()
	return storage.SumOf(data), f.Write(ctx, rundir.NeedsPath(in), data)
}

// readNeeds adds up what the inputs need.
func readNeeds(ctx context.Context, f rundir.Dir, g *totals, workers int) (*robotsindex.Part, error) {
	var all needs
	return &all.part, ordered.Each(ctx, len(g.inputs), workers, func(ctx context.Context, i int) error {
		name := f.Join(rundir.NeedsPath(&g.inputs[i]))
		data, err := f.Store.ReadFile(ctx, name)
		if err != nil {
			return err
		}
		if storage.SumOf(data) != g.needs[i] {
			return fmt.Errorf("%s: %w: remove it, and run the job again", name, rundir.ErrDamaged)
		}

		all.mu.Lock()
		defer all.mu.Unlock()
		return all.part.AddEncoded(data)
	})
}

// evidence is the index in a run's folder. The zero value stands for none.
type evidence struct {
	identity string
	files    []audit.Output
}

// storedEvidence returns the copy that the job's manifest lists, if there is one and it is intact.
// So a report can be made again after the index has changed.
func storedEvidence(ctx context.Context, f rundir.Dir, job *rundir.JobRecord) (evidence, error) {
	if job.Settings.Evidence != rundir.EvidenceCopy {
		return evidence{}, nil
	}
	m, _, err := rundir.Read[rundir.Manifest](ctx, f, rundir.ManifestPath)
	if err != nil && !rundir.AbsentOrDamaged(err) {
		return evidence{}, err
	}
	if m == nil || m.Job != job.ID() {
		return evidence{}, nil
	}

	files := slices.DeleteFunc(m.Outputs, func(o audit.Output) bool { return !rundir.IsEvidence(o.Path) })
	intact, _, err := f.Intact(ctx, files, nil)
	if err != nil || !intact {
		return evidence{}, err
	}
	return evidence{identity: m.Evidence, files: files}, nil
}

// writeEvidence is given the job's index, or nil if that is not open.
func writeEvidence(
	ctx context.Context, f rundir.Dir, g *totals, index *robotsindex.Index, workers int,
) (_ evidence, err error) {
	mode := g.job.Settings.Evidence
	if mode == "" {
		return evidence{}, nil
	}
	if index == nil {
		index, err = openIndexOf(ctx, f, g.job)
		if err != nil {
			return evidence{}, err
		}
		defer index.Close()
	}
	if mode == rundir.EvidenceIndex {
		files, err := sumEvidence(ctx, f)
		return evidence{identity: g.job.Settings.Index, files: files}, err
	}

	part, err := readNeeds(ctx, f, g, workers)
	if err != nil {
		return evidence{}, err
	}
	return copyEvidence(ctx, f, index, part, workers)
}

// openIndexOf fails unless the job's index is where it was, and as it was.
func openIndexOf(ctx context.Context, f rundir.Dir, job *rundir.JobRecord) (*robotsindex.Index, error) {
	const remedy = "To end the run, give filter run its command without --shard, and with"
	dir := job.IndexDir
	if job.Settings.Evidence == rundir.EvidenceIndex {
		dir = f.Join(rundir.EvidenceDir)
	}
	if dir == "" {
		return nil, fmt.Errorf("%s lacks its evidence, and the index of --robots is gone: run the job again", f)
	}
	index, err := robotsindex.Folder{Store: f.Store, Dir: dir}.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("the run's evidence comes from its index: %w. %s a copy of that as --index", err, remedy)
	}
	if index.Info().Identity != job.Settings.Index {
		_ = index.Close() // it was only read
		return nil, fmt.Errorf("the run's evidence comes from %s, which has changed since. %s --update", dir, remedy)
	}
	return index, nil
}

// sumEvidence reads the files of the index in the folder.
func sumEvidence(ctx context.Context, f rundir.Dir) ([]audit.Output, error) {
	files, err := f.List(ctx)
	if err != nil {
		return nil, err
	}
	rels := files.Evidence()
	outputs := make([]audit.Output, len(rels))
	return outputs, ordered.EachIO(ctx, len(rels), func(ctx context.Context, i int) (err error) {
		outputs[i].Path = rels[i]
		outputs[i].Sum, err = f.Store.Copy(ctx, io.Discard, f.Join(rels[i]))
		return err
	})
}

// copyEvidence builds the copy in a scratch folder, so that it owes nothing to the one that it replaces.
func copyEvidence(
	ctx context.Context, f rundir.Dir, index *robotsindex.Index, part *robotsindex.Part, workers int,
) (evidence, error) {
	scratch := rundir.Dir{Store: f.Store, Path: f.ScratchDir()}
	defer os.RemoveAll(scratch.Path)
	dir := scratch.Join(rundir.EvidenceDir)
	options := robotsindex.BuildOptions{Store: f.Store, Workers: workers}
	if _, err := robotsindex.AddIndexes(ctx, dir, []*robotsindex.Index{index}, part, options); err != nil {
		return evidence{}, err
	}
	built, err := robotsindex.Folder{Store: f.Store, Dir: dir}.Open(ctx)
	if err != nil {
		return evidence{}, err
	}
	defer built.Close()

	files, err := replaceEvidence(ctx, scratch, f)
	return evidence{identity: built.Info().Identity, files: files}, err
}

// replaceEvidence gives one folder the copy that another has.
func replaceEvidence(ctx context.Context, from, to rundir.Dir) ([]audit.Output, error) {
	fresh, err := from.List(ctx)
	if err != nil {
		return nil, err
	}
	held, err := to.List(ctx)
	if err != nil {
		return nil, err
	}
	stale := func(rel string) bool { return rundir.IsCopiedEvidence(rel) && !fresh.Has(rel) }
	if err := to.RemoveWhere(ctx, held, stale); err != nil {
		return nil, err
	}

	rels := fresh.Evidence()
	outputs := make([]audit.Output, len(rels))
	return outputs, ordered.EachIO(ctx, len(rels), func(ctx context.Context, i int) (err error) {
		outputs[i].Path = rels[i]
		outputs[i].Sum, err = to.Store.WriteSummed(ctx, to.Join(rels[i]), to.TempDir(), func(w io.Writer) error {
			_, err := from.Store.Copy(ctx, w, from.Join(rels[i]))
			return err
		})
		return err
	})
}
