import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { captureError } from "../helpers.js";

export default async (job) => {
  const credentials = { accessKeyId: "test-key", secretAccessKey: "test-secret" };
  const client = new S3Client({ endpoint: job.args.origin, forcePathStyle: true, region: "eu-west-1", credentials });
  const location = { Bucket: "bucket", Key: "reports/März 1.csv" };
  const upload = await client.send(
    new PutObjectCommand({ ...location, Body: "id,name\n1,Zoë\n", ContentType: "text/csv", Metadata: { job: "7" } }),
  );
  const { Body, ContentType, Metadata, ChecksumCRC32 } = await client.send(new GetObjectCommand(location));
  return {
    upload: upload.ETag,
    download: { text: await Body.transformToString(), ContentType, Metadata, ChecksumCRC32 },
    list: (await client.send(new ListObjectsV2Command({ Bucket: "bucket", Prefix: "reports/" }))).Contents,
    error: await captureError(() => client.send(new GetObjectCommand({ ...location, Key: "absent" }))),
  };
};
