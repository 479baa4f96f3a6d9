package storage

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// connect makes the client, from the SDK's usual settings.
func (b *s3Backend) connect(ctx context.Context) error {
	cfg, err := b.loadConfig(ctx)
	if err != nil {
		return err
	}
	cfg.RequestChecksumCalculation = checksumSetting(cfg)

	cfg.Credentials = aws.AnonymousCredentials{}
	if !b.store.options.NoSignRequest {
		b.credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(b.loadCredentials))
		if _, err := b.credentials.Retrieve(ctx); err != nil {
			return fmt.Errorf("no AWS credentials: set them, or give --no-sign-request for a public bucket: %w",
				err)
		}
		cfg.Credentials = b.credentials
	}

	b.client = s3.NewFromConfig(cfg, b.configure)
	b.regions = map[string]string{}
	return nil
}

func (b *s3Backend) loadConfig(ctx context.Context) (aws.Config, error) {
	return config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(b.store.options.Profile),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tuneTransport)))
}

// loadCredentials starts from the settings each time, since another program may have renewed the credentials file.
func (b *s3Backend) loadCredentials(ctx context.Context) (aws.Credentials, error) {
	cfg, err := b.loadConfig(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	return cfg.Credentials.Retrieve(ctx)
}

// checksumSetting is the user's choice. Unlike the SDK we send none by default,
// since many servers know nothing of them.
func checksumSetting(cfg aws.Config) aws.RequestChecksumCalculation {
	var chosen aws.RequestChecksumCalculation
	for _, source := range cfg.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			chosen = cmp.Or(chosen, source.RequestChecksumCalculation)
		case config.SharedConfig:
			chosen = cmp.Or(chosen, source.RequestChecksumCalculation)
		}
	}
	return cmp.Or(chosen, aws.RequestChecksumCalculationWhenRequired)
}

func (b *s3Backend) configure(o *s3.Options) {
	o.Retryer = aws.NopRetryer{} // retry also covers bodies, which the SDK's does not
	o.HTTPClient = callerTransport{b.store.caller, o.HTTPClient.Do}
	o.UsePathStyle = !b.store.options.NoPathStyle && (b.store.options.PathStyle || o.BaseEndpoint != nil)
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	o.APIOptions = append(o.APIOptions, omitAcceptEncoding)
	if b.store.options.RequesterPays {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
}

// omitAcceptEncoding keeps that header out of the signature, since Google Cloud Storage rewrites it.
// The SDK sets it only to keep Go from asking for gzip, which tuneTransport sees to.
func omitAcceptEncoding(stack *middleware.Stack) error {
	_, err := stack.Finalize.Remove("DisableAcceptEncodingGzip")
	return err
}
