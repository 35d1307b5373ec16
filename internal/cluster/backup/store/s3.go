package store

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// S3Options name a folder in a bucket. Nothing is taken from the environment or from a metadata service.
type S3Options struct {
	Endpoint, Bucket, Folder string
	// Region defaults to the one in the name of an Amazon endpoint, and else to us-east-1.
	Region string
	// VirtualHosted puts the bucket before the endpoint's host, and not in the path.
	VirtualHosted bool
	// SessionToken goes with temporary keys.
	AccessKey, SecretKey, SessionToken string
	Transport                          http.RoundTripper
}

type s3 struct {
	client         *minio.Client
	bucket, folder string
}

// NewS3 makes no request.
func NewS3(o S3Options) (Store, error) {
	endpoint, err := url.Parse(o.Endpoint)
	if err != nil {
		return nil, err
	}
	region, lookup := cmp.Or(o.Region, s3utils.GetRegionFromURL(*endpoint), "us-east-1"), minio.BucketLookupPath
	if o.VirtualHosted {
		lookup = minio.BucketLookupDNS
	}
	if o.Transport != nil && s3utils.IsAmazonEndpoint(*endpoint) {
		o.Transport = amazonTransport{o.Transport, endpoint.Hostname(), region}
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewStaticV4(o.AccessKey, o.SecretKey, o.SessionToken), Secure: endpoint.Scheme == "https",
		Region: region, BucketLookup: lookup, Transport: o.Transport, MaxRetries: 3,
	})
	if err != nil {
		return nil, err
	}
	// The client would otherwise call another host than the one named.
	client.SetS3EnableDualstack(strings.Contains(endpoint.Host, ".dualstack."))
	return &s3{client: client, bucket: o.Bucket, folder: strings.TrimPrefix(path.Join("/", o.Folder), "/") + "/"}, nil
}

// amazonTransport explains a failure to reach a host that nobody named: the client derives Amazon's from the region.
type amazonTransport struct {
	next             http.RoundTripper
	endpoint, region string
}

func (t amazonTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if host := request.URL.Hostname(); err != nil && !strings.HasSuffix(host, t.endpoint) {
		err = fmt.Errorf("%w; for region %s, requests for %s go to %s: name the endpoint of the bucket's own region",
			err, t.region, t.endpoint, host)
	}
	return response, err
}

// Put goes through a file, since an upload of unknown size is buffered in memory, and cannot be repeated.
func (s *s3) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	file, err := os.CreateTemp("", "pando-upload-")
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	if err := write(file); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	// One request takes up to 5 GiB, and unlike parts leaves nothing behind when it is cut short.
	options := minio.PutObjectOptions{DisableMultipart: size < 5<<30, SendContentMd5: true}
	content := io.NewSectionReader(file, 0, size)
	if _, err := s.client.PutObject(ctx, s.bucket, s.folder+name, content, size, options); err != nil {
		return fmt.Errorf("upload %s: %w", s.Location(name), err)
	}
	return nil
}

func (s *s3) List(ctx context.Context) ([]string, error) {
	var names []string
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.folder}) {
		if object.Err != nil {
			return nil, fmt.Errorf("list %s: %w", s.Location(""), object.Err)
		}
		names = append(names, strings.TrimPrefix(object.Key, s.folder))
	}
	return names, ctx.Err()
}

func (s *s3) Delete(ctx context.Context, name string) error {
	if err := s.client.RemoveObject(ctx, s.bucket, s.folder+name, minio.RemoveObjectOptions{}); err != nil {
		return fmt.Errorf("delete %s: %w", s.Location(name), err)
	}
	return nil
}

func (s *s3) Location(name string) string { return "s3://" + s.bucket + "/" + s.folder + name }
