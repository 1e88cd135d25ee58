<?xml version="1.0" encoding="UTF-8"?>
<!-- The tests' bucket. With these settings S3A asks no host but 127.0.0.1. See S3Store. -->
<configuration>
  <property><name>fs.s3a.bucket.dimjoin.endpoint</name><value>http://127.0.0.1:${dimjoin.test.s3.port}</value></property>
  <property><name>fs.s3a.bucket.dimjoin.endpoint.region</name><value>us-east-1</value></property>
  <property><name>fs.s3a.bucket.dimjoin.path.style.access</name><value>true</value></property>
  <property><name>fs.s3a.bucket.dimjoin.connection.ssl.enabled</name><value>false</value></property>
  <property><name>fs.s3a.bucket.dimjoin.access.key</name><value>dummy</value></property>
  <property><name>fs.s3a.bucket.dimjoin.secret.key</name><value>dummy</value></property>
  <property><name>fs.s3a.bucket.dimjoin.aws.credentials.provider</name><value>org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider</value></property>
  <property><name>fs.s3a.bucket.dimjoin.fast.upload.buffer</name><value>array</value></property>
</configuration>
