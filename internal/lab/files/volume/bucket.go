package volume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	// A download waits on these before it turns to the archive.
	dialTimeout  = 2 * time.Second
	replyTimeout = 10 * time.Second

	idleConnections = 128
	// maxSinglePutBytes is S3's bound on one PUT. Up to it an object is
	// streamed, where a multipart upload would buffer each part.
	maxSinglePutBytes = 5 << 30
)

// Credentials sign requests to S3. With no keys, requests are anonymous.
type Credentials struct {
	AccessKey, SecretKey, SessionToken string
	// Region is us-east-1 when empty.
	Region string
}

type bucket struct {
	client       *minio.Client
	transport    *http.Transport
	name, prefix string
	address      string
	exists       atomic.Bool
}

// IsBucket tells a bucket's URL from a folder's path.
func IsBucket(location string) bool { return strings.Contains(location, "://") }

// CheckBucket reports whether OpenBucket can read address.
func CheckBucket(address string) error {
	_, _, _, err := parseBucket(address)
	return err
}

func parseBucket(address string) (endpoint *url.URL, name, prefix string, err error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, "", "", errors.New("a bucket is a URL like https://host/bucket/prefix; " +
			"its keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	name, prefix, _ = strings.Cut(strings.Trim(u.Path, "/"), "/")
	if err := s3utils.CheckValidBucketNameStrict(name); err != nil {
		return nil, "", "", fmt.Errorf("the bucket of %s: %w", address, err)
	}
	return u, name, prefix, nil
}

// OpenBucket opens the volume at http(s)://host/bucket[/prefix]. It sends
// nothing, so that a service can start while its cache is down. The first Put
// creates the bucket if need be.
func OpenBucket(address string, c Credentials) (Volume, error) {
	endpoint, name, prefix, err := parseBucket(address)
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	transport.ResponseHeaderTimeout = replyTimeout
	transport.MaxIdleConnsPerHost = idleConnections
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds:      credentials.NewStaticV4(c.AccessKey, c.SecretKey, c.SessionToken),
		Secure:     secure,
		Region:     cmp.Or(c.Region, "us-east-1"),
		Transport:  transport,
		MaxRetries: 1, // one attempt: the archive is a better second try
	})
	if err != nil {
		return nil, fmt.Errorf("open the bucket %s: %w", address, err)
	}
	return &bucket{client: client, transport: transport, name: name, prefix: prefix, address: strings.TrimRight(address, "/")}, nil
}

func (b *bucket) Name() string { return b.address }

func (b *bucket) key(id string) string { return path.Join(b.prefix, objectName(id)) }

func (b *bucket) Open(ctx context.Context, id string) (io.ReadSeekCloser, int64, error) {
	object, err := b.client.GetObject(ctx, b.name, b.key(id), minio.GetObjectOptions{})
	if err != nil {
		return nil, 0, err
	}
	info, err := object.Stat()
	if err != nil {
		_ = object.Close() // it repeats err
		if isMissing(err) {
			err = fs.ErrNotExist
		}
		return nil, 0, err
	}
	return object, info.Size, nil
}

func (b *bucket) Put(ctx context.Context, id string, content io.Reader, sizeBytes int64) error {
	if err := b.create(ctx); err != nil {
		return err
	}
	_, err := b.client.PutObject(ctx, b.name, b.key(id), content, sizeBytes,
		minio.PutObjectOptions{
			DisableMultipart: sizeBytes <= maxSinglePutBytes,
			// Over plain HTTP the library signs in chunks, and sends an empty object's
			// one chunk with no Content-Length, which S3 requires.
			DisableContentSha256: sizeBytes == 0,
		})
	if isMissing(err) {
		b.exists.Store(false)
	}
	return err
}

func (b *bucket) create(ctx context.Context) error {
	if b.exists.Load() {
		return nil
	}
	exists, err := b.client.BucketExists(ctx, b.name)
	if err == nil && !exists {
		err = b.client.MakeBucket(ctx, b.name, minio.MakeBucketOptions{})
		if minio.ToErrorResponse(err).StatusCode == http.StatusConflict { // another instance was first
			err = nil
		}
	}
	b.exists.Store(err == nil)
	return err
}

func (b *bucket) Delete(ctx context.Context, id string) error {
	if err := b.client.RemoveObject(ctx, b.name, b.key(id), minio.RemoveObjectOptions{}); !isMissing(err) {
		return err
	}
	return nil
}

func (b *bucket) Close() error {
	b.transport.CloseIdleConnections()
	return nil
}

func isMissing(err error) bool {
	return err != nil && minio.ToErrorResponse(err).StatusCode == http.StatusNotFound
}
