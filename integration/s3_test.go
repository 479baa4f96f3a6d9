//go:build integration

package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	neturl "net/url"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/robotsieve/robotsieve/internal/ordered"
	. "github.com/robotsieve/robotsieve/internal/testutil"
	"github.com/robotsieve/robotsieve/internal/testutil/testjob"
	"github.com/robotsieve/robotsieve/storage"
)

func freePort(t *testing.T) string {
	t.Helper()
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func sdkClient(t *testing.T, endpoint string) *s3.Client {
	t.Helper()
	return s3.NewFromConfig(Must(config.LoadDefaultConfig(t.Context())), func(o *s3.Options) {
		o.UsePathStyle = true
		o.BaseEndpoint = &endpoint
	})
}

// startS3 runs SeaweedFS on loopback, with the bucket "bucket".
func startS3(t *testing.T) (endpoint string) {
	t.Helper()
	dir := t.TempDir()
	identities := Write(t, dir, "s3.json", `{"identities": [{
		"name": "t",
		"credentials": [{"accessKey": "test", "secretKey": "testsecret"}],
		"actions": ["Admin", "Read", "Write", "List"]
	}]}`)
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-s3", "-s3.config=" + identities, "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=50",
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port := freePort(t)
		args = append(args, "-"+part+".port="+port, "-"+part+".port.grpc="+freePort(t))
		endpoint = "http://127.0.0.1:" + port // the last is the S3 server's
	}

	server := exec.CommandContext(t.Context(), program(t, "weed"), args...)
	server.Dir = dir
	Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	t.Setenv("AWS_ENDPOINT_URL", endpoint)

	client := sdkClient(t, endpoint)
	testjob.UseNewStore(t)
	store := storage.Default
	await(t, "the S3 server", func() bool {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("bucket")})
		return store.WriteFile(t.Context(), "s3://bucket/ready", "", []byte("yes")) == nil
	})
	return endpoint
}

type cutBody struct {
	io.ReadCloser
	left int64
}

func (c *cutBody) Read(p []byte) (int, error) {
	if c.left <= 0 {
		return 0, io.ErrUnexpectedEOF
	}
	n, err := c.ReadCloser.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	return n, err
}

// unreliable adds 30 ms to each request, refuses some, cuts some answers, and loses some after they took effect.
func unreliable(t *testing.T, endpoint string) (url string, faults *atomic.Int32) {
	t.Helper()
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 1))
	faults = new(atomic.Int32)
	strikes := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return random.IntN(12) == 0 && faults.Add(1) > 0
	}
	proxy := httputil.NewSingleHostReverseProxy(Must(neturl.Parse(endpoint)))
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(r *http.Response) error {
		if strikes() {
			if r.ContentLength < 1000 {
				panic(http.ErrAbortHandler)
			}
			r.Body = &cutBody{r.Body, r.ContentLength / 2}
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(30 * time.Millisecond)
		if strikes() {
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, faults
}

func TestS3(t *testing.T) {
	endpoint := startS3(t)
	ctx := t.Context()
	testjob.UseNewStore(t)
	store := storage.Default
	for _, file := range Must(store.List(ctx, data)) {
		Check(t, store.WriteFile(ctx, "s3://bucket/in/"+file.Rel, "", []byte(Read(file.Name))))
	}
	_, local := localRun(t)
	proxy, faults := unreliable(t, endpoint)
	for name, url := range map[string]string{"direct": endpoint, "unreliable": proxy} {
		t.Setenv("AWS_ENDPOINT_URL", url)
		index := "--index=s3://bucket/" + name + "/index"
		out := "s3://bucket/" + name + "/out"
		cache := "--cache-dir=" + t.TempDir()
		run(t, binary, "index", "add", index, cache, "s3://bucket/in/snapshots.parquet")
		for _, shard := range []string{"0/2", "1/2"} {
			run(t, binary, "index", "add", index, cache, "--shard", shard, "s3://bucket/in/warc/*.gz")
		}
		for _, command := range []string{"merge", "compact", "verify"} {
			run(t, binary, "index", command, index, cache)
		}
		run(t, binary, "run", index, cache, "--out", out, "s3://bucket/in/text/")
		Equal(t, name, dataFiles(ctx, out), dataFiles(ctx, local))
		run(t, binary, "verify", index, cache, out)
		Says(t, run(t, binary, "diff", local, out), "0 of 48,000 rows changed")
	}
	Equal(t, "there were faults", faults.Load() > 10, true)
	checkStore(t, store, endpoint)
}

// checkStore holds a real server to what the fake one cannot vouch for.
func checkStore(t *testing.T, store *storage.Store, endpoint string) {
	ctx := t.Context()
	t.Run("writers at once lose no update", func(t *testing.T) {
		const name = "s3://bucket/count"
		Check(t, ordered.EachIO(ctx, 8, func(ctx context.Context, i int) error {
			for {
				old, err := store.ReadFile(ctx, name)
				if err != nil {
					old = nil
				}
				err = store.Replace(ctx, name, old, append(bytes.Clone(old), byte(i)))
				if !errors.Is(err, storage.ErrConflict) {
					return err
				}
			}
		}))
		Equal(t, "updates", len(Must(store.ReadFile(ctx, name))), 8)
	})
	t.Run("a listing of several pages", func(t *testing.T) {
		Check(t, ordered.EachIO(ctx, 1100, func(ctx context.Context, i int) error {
			return store.WriteFile(ctx, fmt.Sprint("s3://bucket/many/a b+", i), "", nil)
		}))
		Equal(t, "files", len(Must(store.Expand(ctx, "s3://bucket/many"))), 1100)
	})
	t.Run("a read is pinned", func(t *testing.T) {
		info := Must(store.Stat(ctx, "s3://bucket/ready"))
		Check(t, store.WriteFile(ctx, info.Name, "", []byte("new")))
		Equal(t, "changed", errors.Is(store.ReadAt(ctx, info, make([]byte, 2), 1), storage.ErrChanged), true)
	})
	t.Run("a failed upload is aborted", func(t *testing.T) {
		Fails(t, store.Write(ctx, "s3://bucket/aborted", "", func(w io.Writer) error {
			Must(w.Write(make([]byte, 20<<20)))
			return errors.New("gave up")
		}), "gave up")
		input := &s3.ListMultipartUploadsInput{Bucket: new("bucket"), Prefix: new("aborted")}
		Equal(t, "uploads", len(Must(sdkClient(t, endpoint).ListMultipartUploads(ctx, input)).Uploads), 0)
	})
}
