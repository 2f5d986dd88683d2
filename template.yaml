AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Countersign, a chat agent that changes a CRM workspace only with a person's sign-off.

Metadata:
  cfn-lint:
    config:
      ignore_checks: [W1030]  # it tries a parameter's empty default in the branch that a condition rules out

Parameters:
  ModelProvider:
    Type: String
    Default: bedrock
    AllowedValues: [bedrock, openai, offline]
  ModelId:
    Type: String
    Default: ""
    AllowedPattern: "(?!arn:)[^*\\s]*"
    Description: For bedrock, a model's or an inference profile's id, not its ARN. For openai, the model's name.
  ModelTimeoutSeconds:
    Type: Number
    Default: 120
    MinValue: 1
    MaxValue: 840  # a run has 900
    Description: The longest that the model may be silent.
  ModelOptions:
    Type: String
    Default: ""
    AllowedPattern: '(\{\s*("[\s\S]+)?\})?'
    ConstraintDescription: must be a JSON object, with its keys in double quotes
    Description: A JSON object that is added to each model request.
  ModelTools:
    Type: String
    Default: ""
    Description: The tools that the model is shown at first, separated by commas. Empty shows the everyday ones.
  ToolModules:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_., ]*"
    Description: The packages of your own tools, such as custom_tools, which the layer ships.
  ToolPolicyArn:
    Type: String
    Default: ""
    Description: A managed policy for the sender function, with the AWS rights that your tools' deliveries need.
  OpenAiBaseUrl:
    Type: String
    Default: ""
    AllowedPattern: (https://.+)?
  OpenAiKeySecretArn:
    Type: String
    Default: ""
    Description: A secret whose whole value is the API key.
  ChatEnabled:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  AllowedOrigins:
    Type: String
    Default: ""
    AllowedPattern: (https?://[a-z0-9.-]+(:[0-9]+)?(,https?://[a-z0-9.-]+(:[0-9]+)?)*)?
    Description: Other sites whose pages may call the REST API and MCP, separated by commas. The console needs none.
  AlarmEmail:
    Type: String
    Default: ""
  MailSender:
    Type: String
    Default: ""
    AllowedPattern: ([A-Za-z0-9._+-]+@[A-Za-z0-9.-]+)?
    ConstraintDescription: must be a bare email address
    Description: The address that mail about cards comes from, verified in this Region's SES. Empty sends no mail.
  MailPerSecond:
    Type: Number
    Default: 10
    MinValue: 1
    Description: Keep it within the account's SES sending rate.

  DeletionProtection:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  HighAvailability:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: A standby database instance, and a NAT gateway in each zone.
  DatabaseMinCapacity:
    Type: Number
    Default: 0.5
    MinValue: 0.5
  DatabaseMaxCapacity:
    Type: Number
    Default: 8
    MinValue: 8
    Description: In Aurora capacity units. It also sets the number of connections, which is 1,669 at 8.
  BackupDays:
    Type: Number
    Default: 14
    MinValue: 1
    MaxValue: 35
  FileDays:
    Type: Number
    Default: 30
    MinValue: 8  # a card that names a file may wait for 7
    Description: How long uploads and exports are kept.
  LogDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 90, 180, 365]

  ReserveConcurrency:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Caps the functions, and so their connections. A new account's Lambda quota is too low for it.
  ChatConcurrency:
    Type: Number
    Default: 100
    MinValue: 1
  ResumeConcurrency:
    Type: Number
    Default: 40
    MinValue: 1
  SchedulerConcurrency:
    Type: Number
    Default: 44
    MinValue: 1
  SenderConcurrency:
    Type: Number
    Default: 8
    MinValue: 1
  RequestsPerSecond:
    Type: Number
    Default: 200
    MinValue: 1
    Description: The throttle of each REST route, for all callers together.
  FramesPerSecond:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: The WebSocket API's throttle. Leave room for the frames that stream replies.

  VpcId:
    Type: String
    Default: ""
    Description: Your own VPC. Empty creates one.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: With VpcId, private subnets in two zones that reach the internet through NAT.

  DatabaseUrl:
    Type: String
    Default: ""
    AllowedPattern: (postgresql://[^@]+[?&]sslmode=verify-full(&[^@]+)?)?
    ConstraintDescription: must be a postgresql:// URL with sslmode=verify-full and no user or password
    Description: Your own PostgreSQL 15 or later, on port 5432. Empty creates an Aurora cluster.
  OwnerDatabaseSecretArn:
    Type: String
    Default: ""
    Description: With DatabaseUrl, a secret with the username and password of the database's owner.
  DatabaseSecurityGroupId:
    Type: String
    Default: ""
    Description: With DatabaseUrl and VpcId, the database's security group, which is opened to the functions.

  OidcIssuer:
    Type: String
    Default: ""
    AllowedPattern: (https://.+)?
    Description: Your own OIDC issuer. Empty creates a Cognito user pool, and the next six are not used.
  OidcAudience:
    Type: String
    Default: ""
  OidcJwksUrl:
    Type: String
    Default: ""
    AllowedPattern: (https://.+)?
  OidcClientId:
    Type: String
    Default: ""
    Description: The console's client, if it differs from the audience.
  OidcScope:
    Type: String
    Default: openid email profile
  UserClaim:
    Type: String
    Default: sub
  WorkspaceClaim:
    Type: String
    Default: workspace
    Description: A claim that users cannot edit.

Rules:
  Model:
    RuleCondition: !Not [!Equals [!Ref ModelProvider, offline]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ModelId, ""]]
        AssertDescription: Give ModelId, or choose the offline ModelProvider.
  OpenAiServer:
    RuleCondition: !Equals [!Ref ModelProvider, openai]
    Assertions:
      - Assert: !Not [!Equals [!Ref OpenAiBaseUrl, ""]]
        AssertDescription: The openai ModelProvider needs OpenAiBaseUrl.
  OwnDatabase:
    RuleCondition: !Not [!Equals [!Ref DatabaseUrl, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OwnerDatabaseSecretArn, ""]]
        AssertDescription: DatabaseUrl needs OwnerDatabaseSecretArn.
  OwnIssuer:
    RuleCondition: !Not [!Equals [!Ref OidcIssuer, ""]]
    Assertions:
      - Assert: !Not [!Or [!Equals [!Ref OidcAudience, ""], !Equals [!Ref OidcJwksUrl, ""]]]
        AssertDescription: OidcIssuer needs OidcAudience and OidcJwksUrl.

Conditions:
  NewVpc: !Equals [!Ref VpcId, ""]
  NewDatabase: !Equals [!Ref DatabaseUrl, ""]
  NewUserPool: !Equals [!Ref OidcIssuer, ""]
  Redundant: !Equals [!Ref HighAvailability, "true"]
  SecondNat: !And [!Condition NewVpc, !Condition Redundant]
  Standby: !And [!Condition NewDatabase, !Condition Redundant]
  OpenDatabase: !Or [!Condition NewDatabase, !Not [!Equals [!Ref DatabaseSecurityGroupId, ""]]]
  Protected: !Equals [!Ref DeletionProtection, "true"]
  Reserved: !Equals [!Ref ReserveConcurrency, "true"]
  Bedrock: !Equals [!Ref ModelProvider, bedrock]
  Offline: !Equals [!Ref ModelProvider, offline]
  HasOpenAiKey: !Not [!Equals [!Ref OpenAiKeySecretArn, ""]]
  SendsMail: !Not [!Equals [!Ref MailSender, ""]]
  HasToolPolicy: !Not [!Equals [!Ref ToolPolicyArn, ""]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]

Globals:
  Function:
    Runtime: python3.13
    Handler: app.handler
    MemorySize: 2048
    Timeout: 900  # the gateways wait 30 s at most; this is for the runs
    Layers: [!Ref CoreLayer]
    LoggingConfig: {LogGroup: !Ref FunctionLogs}
    VpcConfig:
      SubnetIds: !If [NewVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Ref SubnetIds]
      SecurityGroupIds: [!Ref FunctionSecurityGroup]
    Environment:
      Variables:
        DATABASE_URL: !If
          - NewDatabase
          - !Sub postgresql://${Database.Endpoint.Address}/countersign?sslmode=verify-full
          - !Ref DatabaseUrl
        DATABASE_SECRET_ARN: !Ref ApplicationSecret
        DATABASE_ROOTS_URL: !Sub https://truststore.pki.rds.amazonaws.com/${AWS::Region}/${AWS::Region}-bundle.pem
        DATABASE_POOL_SIZE: "4"
        OIDC_ISSUER: !If [NewUserPool, !GetAtt UserPool.ProviderURL, !Ref OidcIssuer]
        OIDC_AUDIENCE: !If [NewUserPool, !Ref UserPoolClient, !Ref OidcAudience]
        OIDC_JWKS_URL: !If [NewUserPool, !Sub "${UserPool.ProviderURL}/.well-known/jwks.json", !Ref OidcJwksUrl]
        OIDC_CLIENT_ID: !If [NewUserPool, !Ref UserPoolClient, !Ref OidcClientId]
        OIDC_SCOPE: !If [NewUserPool, openid, !Ref OidcScope]
        USER_CLAIM: !If [NewUserPool, "cognito:username", !Ref UserClaim]
        WORKSPACE_CLAIM: !If [NewUserPool, "custom:workspace", !Ref WorkspaceClaim]
        USER_POOL_ID: !If [NewUserPool, !Ref UserPool, ""]
        ALLOWED_ORIGINS: !Ref AllowedOrigins
        MODEL: !If [Offline, offline, !Sub "${ModelProvider}:${ModelId}"]
        MODEL_TIMEOUT_SECONDS: !Ref ModelTimeoutSeconds
        MODEL_OPTIONS: !Ref ModelOptions
        MODEL_TOOLS: !Ref ModelTools
        TOOL_MODULES: !Ref ToolModules
        SENDER_FUNCTION: !Sub ${AWS::StackName}-sender
        OPENAI_BASE_URL: !Ref OpenAiBaseUrl
        OPENAI_API_KEY: !If [HasOpenAiKey, !Sub "{{resolve:secretsmanager:${OpenAiKeySecretArn}}}", ""]
        AI_V2_ENABLED: !Ref ChatEnabled
        WEBSOCKET_ENDPOINT: !Sub https://${WebSocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
        WEBSOCKET_URL: !Sub wss://${WebSocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
        FILES_BUCKET: !Ref FilesBucket
        FILE_DAYS: !Ref FileDays
        EVIDENCE_BUCKET: !Ref EvidenceBucket
        MAIL_SENDER: !Ref MailSender
        MAIL_PER_SECOND: !Ref MailPerSecond
        CONSOLE_URL: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName  # the metrics' dimension, which keeps stacks apart

Resources:
  # ---------------------------------------------------------------- Functions

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
    Metadata:
      BuildMethod: makefile

  ChatFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Properties:
      FunctionName: !Sub ${AWS::StackName}-chat
      CodeUri: functions/chat
      ReservedConcurrentExecutions: !If [Reserved, !Ref ChatConcurrency, !Ref AWS::NoValue]
      RecursiveLoop: Allow  # a run hands itself on; its own ceilings end the chain
      EventInvokeConfig:
        MaximumRetryAttempts: 0  # the task's row is the work, and the scheduler starts it again
        MaximumEventAgeInSeconds: 300
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt FailureQueue.Arn}
      Policies:
        - !Ref BasePolicy
        - !Ref RunnerPolicy
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-chat
            - !If
              - NewUserPool
              - Effect: Allow
                Action: [cognito-idp:AdminCreateUser, cognito-idp:AdminGetUser]
                Resource: !GetAtt UserPool.Arn
              - !Ref AWS::NoValue

  ResumeFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Properties:
      FunctionName: !Sub ${AWS::StackName}-resume
      CodeUri: functions/resume
      ReservedConcurrentExecutions: !If [Reserved, !Ref ResumeConcurrency, !Ref AWS::NoValue]
      RecursiveLoop: Allow
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt FailureQueue.Arn}
      Policies:
        - !Ref BasePolicy
        - !Ref RunnerPolicy
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-resume

  SchedulerFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Properties:
      FunctionName: !Sub ${AWS::StackName}-scheduler
      CodeUri: functions/scheduler
      ReservedConcurrentExecutions: !If [Reserved, !Ref SchedulerConcurrency, !Ref AWS::NoValue]
      RecursiveLoop: Allow
      EventInvokeConfig:
        MaximumRetryAttempts: 0
        MaximumEventAgeInSeconds: 300
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt FailureQueue.Arn}
      Policies:
        - !Ref BasePolicy
        - !Ref RunnerPolicy
        - Statement:
            - Effect: Allow
              Action: lambda:InvokeFunction
              Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-scheduler
            - Effect: Allow
              Action: s3:DeleteObject
              Resource: !Sub ${EvidenceBucket.Arn}/*
            - !If
              - SendsMail
              # SES checks the identity that covers the sender, which may be a parent domain, and its default
              # configuration set. In the sandbox it checks the recipient's too. So the condition is what limits this.
              - Effect: Allow
                Action: [ses:SendEmail, ses:SendRawEmail]
                Resource:
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:identity/*
                  - !Sub arn:${AWS::Partition}:ses:${AWS::Region}:${AWS::AccountId}:configuration-set/*
                Condition:
                  StringEquals: {ses:FromAddress: !Ref MailSender}
              - !Ref AWS::NoValue
      Events:
        Tick:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-tick
            ScheduleExpression: rate(1 minute)
            RetryPolicy: {MaximumRetryAttempts: 0}
            DeadLetterConfig: {Arn: !GetAtt FailureQueue.Arn}

  # Apart from the others, so that a slow receiver can use up nothing that chat or the tick needs.
  SenderFunction:
    Type: AWS::Serverless::Function
    DependsOn: Migration
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sender
      CodeUri: functions/sender
      ReservedConcurrentExecutions: !If [Reserved, !Ref SenderConcurrency, !Ref AWS::NoValue]
      RecursiveLoop: Allow  # it may be started at the end of a long chain of runs
      EventInvokeConfig:
        MaximumRetryAttempts: 0  # the delivery's row is the work, and the next tick starts a sender again
        MaximumEventAgeInSeconds: 60
      Environment:
        Variables:
          OPENAI_API_KEY: ""
      Policies:
        - !Ref BasePolicy
        - !If [HasToolPolicy, !Ref ToolPolicyArn, !Ref AWS::NoValue]

  MigrateFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-migrate
      CodeUri: functions/migrate
      EventInvokeConfig:
        MaximumRetryAttempts: 0  # a second try would run while the stack rolls back
      Environment:
        Variables:
          OWNER_DATABASE_URL: !If
            - NewDatabase
            - !Sub postgresql://${Database.Endpoint.Address}/countersign?sslmode=verify-full
            - !Ref DatabaseUrl
          OWNER_DATABASE_SECRET_ARN: !If [NewDatabase, !GetAtt Database.MasterUserSecret.SecretArn, !Ref OwnerDatabaseSecretArn]
          OPENAI_API_KEY: ""
      Policies:
        - !Ref BasePolicy
        - Statement:
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !If [NewDatabase, !GetAtt Database.MasterUserSecret.SecretArn, !Ref OwnerDatabaseSecretArn]
            - !If
              - NewUserPool
              - Effect: Allow
                Action: [cognito-idp:AdminCreateUser, cognito-idp:AdminGetUser]
                Resource: !GetAtt UserPool.Arn
              - !Ref AWS::NoValue

  # The other functions depend on this, so none gets new code until it has succeeded.
  Migration:
    Type: Custom::Migration
    Properties:
      ServiceToken: !GetAtt MigrateFunction.Arn
      ServiceTimeout: 960
      # It runs when a property changes, and any change of code makes a new layer version.
      Release: !Ref CoreLayer
      ToolModules: !Ref ToolModules
      DatabaseUrl: !Ref DatabaseUrl
      # DependsOn cannot be conditional. These hold the way to the database, and out to CloudFormation.
      Needs:
        - !If [NewDatabase, !Ref DatabaseWriter, ""]
        - !If [OpenDatabase, !Ref DatabaseIngress, ""]
        - !If [NewVpc, !Sub "${PrivateRouteA} ${PrivateRouteB} ${PrivateRoutingA} ${PrivateRoutingB} ${S3Endpoint}", ""]

  BasePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What every function needs.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Ref ApplicationSecret
          # Lambda needs the network rights that SAM adds to the role. The function's code does not.
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              ArnLike:
                lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-*

  RunnerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What a function needs to run a task.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-sender
          - Effect: Allow
            Action: execute-api:ManageConnections
            Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${WebSocketApi}/live/POST/@connections/*
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: [!Sub "${FilesBucket.Arn}/files/*", !Sub "${FilesBucket.Arn}/attachments/*"]
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject]  # whoever runs an erasure replaces the envelopes that it reaches
            Resource: !Sub ${EvidenceBucket.Arn}/*
          - Effect: Allow
            Action: s3:ListBucket  # without it, S3 reports a missing object as a refusal
            Resource: [!GetAtt FilesBucket.Arn, !GetAtt EvidenceBucket.Arn]
          - !If
            - Bedrock
            - Effect: Allow
              Action: ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"]
              Resource:
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}::foundation-model/${ModelId}
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ModelId}
                - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:project/*
            - !Ref AWS::NoValue
          - !If
            - Bedrock
            - Effect: Allow  # a profile sends the call on to its model, in any of several Regions
              Action: ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"]
              Resource: !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
              Condition:
                StringEquals:
                  bedrock:InferenceProfileArn: !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/${ModelId}
            - !Ref AWS::NoValue

  FailureQueue:
    Type: AWS::SQS::Queue
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # ---------------------------------------------------------------- APIs

  # No access log: API Gateway writes a WebSocket's only through an account-wide role.
  WebSocketApi:
    Type: AWS::Serverless::WebSocketApi
    Properties:
      Name: !Sub ${AWS::StackName}-websocket
      StageName: live
      RouteSelectionExpression: $request.body.action
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref FramesPerSecond
        ThrottlingBurstLimit: !Ref FramesPerSecond
      Auth:
        AuthType: CUSTOM
        AuthArn: !GetAtt ChatFunction.Arn
        IdentitySource: [route.request.querystring.token]
      Routes:  # SAM takes only letters and digits in a key, so watch_inbox arrives by $default
        $connect: {FunctionArn: !GetAtt ChatFunction.Arn}
        $disconnect: {FunctionArn: !GetAtt ChatFunction.Arn}
        $default: {FunctionArn: !GetAtt ChatFunction.Arn}
        chat: {FunctionArn: !GetAtt ChatFunction.Arn}
        cancel: {FunctionArn: !GetAtt ChatFunction.Arn}
        subscribe: {FunctionArn: !GetAtt ChatFunction.Arn}
        ping: {FunctionArn: !GetAtt ChatFunction.Arn}
        resume: {FunctionArn: !GetAtt ResumeFunction.Arn}

  # Not AWS::Serverless::HttpApi, which depends on its functions. They depend on the sign-in client, whose
  # callback is this API's address.
  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Sub ${AWS::StackName}-http
      ProtocolType: HTTP

  HttpStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # No path or query: they can name people and files.
        Format: >-
          {"time": "$context.requestTime", "request": "$context.requestId", "ip": "$context.identity.sourceIp",
          "method": "$context.httpMethod", "route": "$context.routeKey", "status": "$context.status",
          "ms": "$context.responseLatency", "lambda_status": "$context.integration.integrationStatus",
          "lambda_request": "$context.integration.requestId"}

  ChatIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ChatFunction.Arn}/invocations
      PayloadFormatVersion: "2.0"

  ChatRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: $default
      Target: !Sub integrations/${ChatIntegration}

  ChatPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ChatFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ResumeIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ResumeFunction.Arn}/invocations
      PayloadFormatVersion: "2.0"

  ResumeRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: POST /ai-v2/chat/resume
      Target: !Sub integrations/${ResumeIntegration}

  ResumePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref ResumeFunction
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  # ---------------------------------------------------------------- Sign-in

  UserPool:
    Type: AWS::Cognito::UserPool
    Condition: NewUserPool
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      UserPoolName: !Ref AWS::StackName
      DeletionProtection: !If [Protected, ACTIVE, INACTIVE]
      UsernameConfiguration: {CaseSensitive: false}
      Schema:
        - {Name: workspace, AttributeDataType: String, Mutable: false}
      AdminCreateUserConfig:
        AllowAdminCreateUserOnly: true
        InviteMessageTemplate:
          EmailSubject: Your Countersign login
          EmailMessage: !Sub >-
            Sign in at https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/ as {username}
            with this temporary password: {####}
      AccountRecoverySetting:
        RecoveryMechanisms: [{Name: verified_email, Priority: 1}]
      Policies:
        PasswordPolicy: {MinimumLength: 12, TemporaryPasswordValidityDays: 7}

  UserPoolDomain:
    Type: AWS::Cognito::UserPoolDomain
    Condition: NewUserPool
    Properties:
      UserPoolId: !Ref UserPool
      Domain: !Join ["-", [countersign, !Select [2, !Split ["/", !Ref AWS::StackId]]]]

  UserPoolClient:
    Type: AWS::Cognito::UserPoolClient
    Condition: NewUserPool
    DependsOn: UserPoolDomain  # the issuer names its sign-in pages once there is a domain
    Properties:
      UserPoolId: !Ref UserPool
      GenerateSecret: false
      SupportedIdentityProviders: [COGNITO]
      AllowedOAuthFlowsUserPoolClient: true
      AllowedOAuthFlows: [code]
      AllowedOAuthScopes: [openid]  # alone, it puts every readable attribute in the ID token
      ExplicitAuthFlows: [ALLOW_USER_SRP_AUTH, ALLOW_REFRESH_TOKEN_AUTH]
      CallbackURLs:
        - !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/
        - http://localhost:8765/  # countersign login
      LogoutURLs:
        - !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/
      ReadAttributes: [email, email_verified, locale, "custom:workspace"]
      WriteAttributes: [locale]  # with none listed, users could write them all
      PreventUserExistenceErrors: ENABLED
      IdTokenValidity: 60
      AccessTokenValidity: 60
      RefreshTokenValidity: 1
      TokenValidityUnits: {IdToken: minutes, AccessToken: minutes, RefreshToken: days}

  # ---------------------------------------------------------------- Database

  Database:
    Type: AWS::RDS::DBCluster
    Condition: NewDatabase
    DeletionPolicy: Snapshot
    UpdateReplacePolicy: Snapshot
    Properties:
      Engine: aurora-postgresql
      EngineVersion: "17.11"
      DatabaseName: countersign
      Port: 5432
      MasterUsername: countersign_owner
      ManageMasterUserPassword: true
      ServerlessV2ScalingConfiguration:
        MinCapacity: !Ref DatabaseMinCapacity
        MaxCapacity: !Ref DatabaseMaxCapacity
      DBClusterParameterGroupName: !Ref DatabaseParameters
      DBSubnetGroupName: !Ref DatabaseSubnets
      VpcSecurityGroupIds: [!Ref DatabaseSecurityGroup]
      StorageEncrypted: true
      BackupRetentionPeriod: !Ref BackupDays
      CopyTagsToSnapshot: true
      DeletionProtection: !Ref DeletionProtection

  DatabaseWriter:
    Type: AWS::RDS::DBInstance
    Condition: NewDatabase
    DeletionPolicy: Delete  # the data is the cluster's
    UpdateReplacePolicy: Delete
    Properties:
      DBClusterIdentifier: !Ref Database
      Engine: aurora-postgresql
      DBInstanceClass: db.serverless
      CACertificateIdentifier: rds-ca-rsa2048-g1
      PubliclyAccessible: false
      AutoMinorVersionUpgrade: false  # EngineVersion stays true

  DatabaseStandby:
    Type: AWS::RDS::DBInstance
    Condition: Standby
    DependsOn: DatabaseWriter
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      DBClusterIdentifier: !Ref Database
      Engine: aurora-postgresql
      DBInstanceClass: db.serverless
      CACertificateIdentifier: rds-ca-rsa2048-g1
      PubliclyAccessible: false
      AutoMinorVersionUpgrade: false
      PromotionTier: 1  # it scales with the writer

  DatabaseParameters:
    Type: AWS::RDS::DBClusterParameterGroup
    Condition: NewDatabase
    Properties:
      Description: TLS only. Statements and errors quote record values, so neither is logged.
      Family: aurora-postgresql17
      Parameters:
        rds.force_ssl: "1"
        log_min_error_statement: panic
        log_min_messages: log

  DatabaseSubnets:
    Type: AWS::RDS::DBSubnetGroup
    Condition: NewDatabase
    Properties:
      DBSubnetGroupDescription: Private subnets
      SubnetIds: !If [NewVpc, [!Ref PrivateSubnetA, !Ref PrivateSubnetB], !Ref SubnetIds]

  ApplicationSecret:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Description: The functions' database login, which migrate creates.
      GenerateSecretString:
        # A database can outlive its stack, and migrate leaves a login that exists as it is. So each stack has its own.
        SecretStringTemplate: !Join
          - ""
          - - '{"username": "countersign_app_'
            - !Select [0, !Split ["-", !Select [2, !Split ["/", !Ref AWS::StackId]]]]
            - '"}'
        GenerateStringKey: password
        PasswordLength: 40
        ExcludePunctuation: true

  # ---------------------------------------------------------------- Buckets

  # Neither bucket keeps versions, which would hold on to what an erasure removes.
  FilesBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      CorsConfiguration:
        CorsRules:
          # The signature is the authority. A download that another site starts arrives with the origin "null".
          - {AllowedOrigins: ["*"], AllowedMethods: [GET, POST], ExposedHeaders: [Content-Disposition]}
      LifecycleConfiguration:
        Rules:
          # Uploads and exports. What a record holds is under attachments/, and stays.
          - {Status: Enabled, Prefix: files/, ExpirationInDays: !Ref FileDays}

  FilesBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref FilesBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt FilesBucket.Arn, !Sub "${FilesBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  # No expiry here: the scheduler deletes by each workspace's retention policy and legal hold.
  EvidenceBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}

  EvidenceBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref EvidenceBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt EvidenceBucket.Arn, !Sub "${EvidenceBucket.Arn}/*"]
            Condition: {Bool: {aws:SecureTransport: "false"}}

  # ---------------------------------------------------------------- Network

  FunctionSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: The functions
      VpcId: !If [NewVpc, !Ref Vpc, !Ref VpcId]
      SecurityGroupEgress:
        - {IpProtocol: tcp, FromPort: 443, ToPort: 443, CidrIp: 0.0.0.0/0}
        - {IpProtocol: tcp, FromPort: 5432, ToPort: 5432, CidrIp: 0.0.0.0/0}

  DatabaseSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: NewDatabase
    Properties:
      GroupDescription: The database
      VpcId: !If [NewVpc, !Ref Vpc, !Ref VpcId]

  DatabaseIngress:
    Type: AWS::EC2::SecurityGroupIngress
    Condition: OpenDatabase
    Properties:
      GroupId: !If [NewDatabase, !Ref DatabaseSecurityGroup, !Ref DatabaseSecurityGroupId]
      SourceSecurityGroupId: !Ref FunctionSecurityGroup
      IpProtocol: tcp
      FromPort: 5432
      ToPort: 5432

  Vpc:
    Type: AWS::EC2::VPC
    Condition: NewVpc
    Properties:
      CidrBlock: 10.64.0.0/16
      EnableDnsHostnames: true
      Tags: [{Key: Name, Value: !Ref AWS::StackName}]

  InternetGateway:
    Type: AWS::EC2::InternetGateway
    Condition: NewVpc

  InternetAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc, InternetGatewayId: !Ref InternetGateway}

  PublicRouteTable:
    Type: AWS::EC2::RouteTable
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc}

  PublicRoute:
    Type: AWS::EC2::Route
    Condition: NewVpc
    DependsOn: InternetAttachment
    Properties: {RouteTableId: !Ref PublicRouteTable, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref InternetGateway}

  PublicSubnetA:
    Type: AWS::EC2::Subnet
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.64.0.0/24, AvailabilityZone: !Select [0, !GetAZs ""]}

  PublicRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewVpc
    Properties: {SubnetId: !Ref PublicSubnetA, RouteTableId: !Ref PublicRouteTable}

  NatAddressA:
    Type: AWS::EC2::EIP
    Condition: NewVpc
    DependsOn: InternetAttachment
    Properties: {Domain: vpc}

  # NAT, because no VPC endpoint reaches a public API's @connections.
  NatA:
    Type: AWS::EC2::NatGateway
    Condition: NewVpc
    DependsOn: [PublicRoute, PublicRoutingA]
    Properties: {SubnetId: !Ref PublicSubnetA, AllocationId: !GetAtt NatAddressA.AllocationId}

  PrivateSubnetA:
    Type: AWS::EC2::Subnet
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.64.16.0/20, AvailabilityZone: !Select [0, !GetAZs ""]}

  PrivateRouteTableA:
    Type: AWS::EC2::RouteTable
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc}

  PrivateRoutingA:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewVpc
    Properties: {SubnetId: !Ref PrivateSubnetA, RouteTableId: !Ref PrivateRouteTableA}

  PrivateRouteA:
    Type: AWS::EC2::Route
    Condition: NewVpc
    Properties:
      RouteTableId: !Ref PrivateRouteTableA
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !Ref NatA

  PublicSubnetB:
    Type: AWS::EC2::Subnet
    Condition: SecondNat
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.64.1.0/24, AvailabilityZone: !Select [1, !GetAZs ""]}

  PublicRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: SecondNat
    Properties: {SubnetId: !Ref PublicSubnetB, RouteTableId: !Ref PublicRouteTable}

  NatAddressB:
    Type: AWS::EC2::EIP
    Condition: SecondNat
    DependsOn: InternetAttachment
    Properties: {Domain: vpc}

  NatB:
    Type: AWS::EC2::NatGateway
    Condition: SecondNat
    DependsOn: [PublicRoute, PublicRoutingB]
    Properties: {SubnetId: !Ref PublicSubnetB, AllocationId: !GetAtt NatAddressB.AllocationId}

  PrivateSubnetB:
    Type: AWS::EC2::Subnet
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc, CidrBlock: 10.64.32.0/20, AvailabilityZone: !Select [1, !GetAZs ""]}

  PrivateRouteTableB:
    Type: AWS::EC2::RouteTable
    Condition: NewVpc
    Properties: {VpcId: !Ref Vpc}

  PrivateRoutingB:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: NewVpc
    Properties: {SubnetId: !Ref PrivateSubnetB, RouteTableId: !Ref PrivateRouteTableB}

  PrivateRouteB:
    Type: AWS::EC2::Route
    Condition: NewVpc
    Properties:
      RouteTableId: !Ref PrivateRouteTableB
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !If [SecondNat, !Ref NatB, !Ref NatA]

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: NewVpc
    Properties:
      VpcId: !Ref Vpc
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: [!Ref PrivateRouteTableA, !Ref PrivateRouteTableB]

  # ---------------------------------------------------------------- Logs and alarms (docs/how-to/runbook.md)

  FunctionLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Retain  # a failed first migration is explained here
    UpdateReplacePolicy: Retain
    Properties: {RetentionInDays: !Ref LogDays}

  AccessLogs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties: {RetentionInDays: !Ref LogDays}

  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: {TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail}

  HttpErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-HttpErrors
      AlarmDescription: The REST API is answering with 5xx.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref HttpApi}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RequestsFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-RequestsFailed
      AlarmDescription: Requests, frames or invocations are failing unexpectedly.
      Namespace: Countersign
      MetricName: RequestsFailed
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  TasksFailedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-TasksFailed
      AlarmDescription: Turns or background tasks are ending as failed.
      Namespace: Countersign
      MetricName: TasksFailed
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  LeasesExpiredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-LeasesExpired
      AlarmDescription: Workers are dying or stalling in the middle of a task.
      Namespace: Countersign
      MetricName: LeasesExpired
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 3
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  QueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-QueueAge
      AlarmDescription: A task that is due has waited ten minutes.
      Namespace: Countersign
      MetricName: QueueAgeSeconds
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SchedulerSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    DependsOn: SchedulerFunction
    Properties:
      AlarmName: !Sub ${AWS::StackName}-SchedulerSilent
      AlarmDescription: No tick has finished for ten minutes.
      Namespace: Countersign
      MetricName: QueueAgeSeconds
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: SampleCount
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  StageFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-StageFailures
      AlarmDescription: A stage of the tick keeps failing.
      Namespace: Countersign
      MetricName: StageFailures
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DefaultPartitionRowsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-DefaultPartitionRows
      AlarmDescription: Rows have landed outside every month's partition.
      Namespace: Countersign
      MetricName: DefaultPartitionRows
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  EvidenceFaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-EvidenceFaults
      AlarmDescription: An evidence envelope was altered or lost.
      Namespace: Countersign
      MetricName: EvidenceFaults
      Dimensions: [{Name: service, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FailureQueueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-FailureQueue
      AlarmDescription: An asynchronous invocation failed or was dropped.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt FailureQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ChatThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-ChatThrottles
      AlarmDescription: The chat function is at its concurrency limit.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref ChatFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ResumeThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-ResumeThrottles
      AlarmDescription: The resume function is at its concurrency limit.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref ResumeFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SchedulerThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-SchedulerThrottles
      AlarmDescription: The scheduler function is at its concurrency limit.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref SchedulerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DatabaseCapacityAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NewDatabase
    Properties:
      AlarmName: !Sub ${AWS::StackName}-DatabaseCapacity
      AlarmDescription: The database has been near its largest size for fifteen minutes.
      Namespace: AWS/RDS
      MetricName: ACUUtilization
      Dimensions: [{Name: DBClusterIdentifier, Value: !Ref Database}]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 90
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  DatabaseConnectionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: NewDatabase
    Properties:
      AlarmName: !Sub ${AWS::StackName}-DatabaseConnections
      AlarmDescription: The database is near the 1,669 connections that 8 capacity units allow.
      Namespace: AWS/RDS
      MetricName: DatabaseConnections
      Dimensions: [{Name: DBClusterIdentifier, Value: !Ref Database}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "metric", "width": 8, "properties": {"title": "Traffic", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "MessageCount", "ApiId", "${WebSocketApi}"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Failures", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Countersign", "RequestsFailed", "service", "${AWS::StackName}"],
              ["Countersign", "TasksFailed", "service", "${AWS::StackName}"],
              ["Countersign", "LeasesExpired", "service", "${AWS::StackName}"],
              ["Countersign", "StageFailures", "service", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Longest wait in the queue", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Countersign", "QueueAgeSeconds", "service", "${AWS::StackName}"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Instances", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ChatFunction}"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${ResumeFunction}"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${SchedulerFunction}"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${SenderFunction}"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "REST latency, p95", "region": "${AWS::Region}", "stat": "p95", "metrics": [
              ["AWS/ApiGateway", "Latency", "ApiId", "${HttpApi}"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Database", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/RDS", "DatabaseConnections", "DBClusterIdentifier", "${Cluster}"],
              ["AWS/RDS", "ServerlessDatabaseCapacity", "DBClusterIdentifier", "${Cluster}", {"yAxis": "right"}]]}},
            {"type": "log", "width": 24, "properties": {"title": "Errors", "region": "${AWS::Region}",
              "query": "SOURCE '${FunctionLogs}' | filter level = 'ERROR' | stats count(*) by message, error_type, sqlstate, stage"}}
          ]}
        - Cluster: !If [NewDatabase, !Ref Database, none]

Outputs:
  HttpUrl:
    Description: The console and the REST API.
    Value: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  McpUrl:
    Value: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/mcp
  WebSocketUrl:
    Value: !Sub wss://${WebSocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
  UserPoolId:
    Condition: NewUserPool
    Value: !Ref UserPool
  ApplicationSecretArn:
    Value: !Ref ApplicationSecret
  FunctionLogGroup:
    Value: !Ref FunctionLogs
  FailureQueueUrl:
    Value: !Ref FailureQueue
  AlarmTopicArn:
    Value: !Ref AlarmTopic
