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

	"github.com/robotsieve/robotsieve/internal/storage"
	. "github.com/robotsieve/robotsieve/internal/testkit"
)

func freePort(t *testing.T) string {
	t.Helper()
	listener := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// startS3 runs SeaweedFS on loopback, with the bucket "bucket".
func startS3(t *testing.T) (endpoint string) {
	t.Helper()
	dir := t.TempDir()
	identities := Write(t, dir, "s3.json", `{"identities":[{"name":"t","credentials":[{"accessKey":"test","secretKey":"testsecret"}],"actions":["Admin","Read","Write","List"]}]}`)
	args := []string{"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=" + identities, "-s3.port.iceberg=0",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=50"}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port := freePort(t)
		args, endpoint = append(args, "-"+part+".port="+port, "-"+part+".port.grpc="+freePort(t)), "http://127.0.0.1:"+port
	}
	server := exec.CommandContext(t.Context(), program(t, "weed"), args...)
	server.Dir = dir
	Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	client := s3.NewFromConfig(Must(config.LoadDefaultConfig(t.Context())), func(o *s3.Options) { o.UsePathStyle = true })
	await(t, "the S3 server", func() bool {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("bucket")})
		return storage.WriteFile(storage.With(t.Context(), storage.Options{}), "s3://bucket/ready", "", []byte("yes")) == nil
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
		if time.Sleep(30 * time.Millisecond); strikes() {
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
	ctx := storage.With(t.Context(), storage.Options{})
	for _, file := range Must(storage.List(ctx, data)) {
		Check(t, storage.WriteFile(ctx, "s3://bucket/in/"+file.Rel, "", []byte(Read(file.Name))))
	}
	_, local := localRun(t)
	proxy, faults := unreliable(t, endpoint)
	for name, url := range map[string]string{"direct": endpoint, "unreliable": proxy} {
		t.Setenv("AWS_ENDPOINT_URL", url)
		index, out, cache := "--index=s3://bucket/"+name+"/index", "s3://bucket/"+name+"/out", "--cache-dir="+t.TempDir()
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

	t.Run("writers at once lose no update", func(t *testing.T) {
		const name = "s3://bucket/count"
		Check(t, storage.Each(ctx, 8, func(ctx context.Context, i int) error {
			for {
				old, err := storage.ReadFile(ctx, name)
				if err != nil {
					old = nil
				}
				if err := storage.Replace(ctx, name, old, append(bytes.Clone(old), byte(i))); !errors.Is(err, storage.ErrConflict) {
					return err
				}
			}
		}))
		Equal(t, "updates", len(Must(storage.ReadFile(ctx, name))), 8)
	})
	t.Run("a listing of several pages", func(t *testing.T) {
		Check(t, storage.Each(ctx, 1100, func(ctx context.Context, i int) error {
			return storage.WriteFile(ctx, fmt.Sprint("s3://bucket/many/a b+", i), "", nil)
		}))
		Equal(t, "files", len(Must(storage.Expand(ctx, "s3://bucket/many"))), 1100)
	})
	t.Run("a read is pinned", func(t *testing.T) {
		info := Must(storage.Stat(ctx, "s3://bucket/ready"))
		Check(t, storage.WriteFile(ctx, info.Name, "", []byte("new")))
		Equal(t, "changed", errors.Is(storage.ReadAt(ctx, info, make([]byte, 2), 1), storage.ErrChanged), true)
	})
	t.Run("a failed upload is aborted", func(t *testing.T) {
		Fails(t, storage.Write(ctx, "s3://bucket/aborted", "", func(w io.Writer) error {
			Must(w.Write(make([]byte, 20<<20)))
			return errors.New("gave up")
		}), "gave up")
		client := s3.NewFromConfig(Must(config.LoadDefaultConfig(ctx)), func(o *s3.Options) { o.UsePathStyle, o.BaseEndpoint = true, &endpoint })
		Equal(t, "uploads", len(Must(client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: new("bucket"), Prefix: new("aborted")})).Uploads), 0)
	})
}
