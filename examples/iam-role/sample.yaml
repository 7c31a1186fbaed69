apiVersion: iam.example.com/v1
kind: IamRole
metadata:
  name: reports
spec:
  statements:
    - actions: [s3:GetObject]
      resources: [arn:aws:s3:::reports/*]
