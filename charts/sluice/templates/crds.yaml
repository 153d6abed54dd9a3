{{- /* Generated from crds/ by `npm run generate`. Do not edit. */}}
{{- if .Values.crds.install }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bigquerysinks.sluice.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sluice.dev
  scope: Namespaced
  names:
    kind: BigQuerySink
    plural: bigquerysinks
    singular: bigquerysink
    shortNames:
      - bqsink
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Table
          type: string
          jsonPath: .status.target
        - name: Workers
          type: string
          jsonPath: .status.workers
        - name: Lag
          type: integer
          jsonPath: .status.lag
        - name: Rejected
          type: integer
          jsonPath: .status.rejected
        - name: Checked
          type: date
          jsonPath: .status.observedAt
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Moves Apache Iggy topics into BigQuery tables.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - iggy
                - bigquery
              description: Moves Apache Iggy topics into BigQuery tables.
              x-kubernetes-validations:
                - rule: "!has(self.rejected.topic) || !has(self.iggy.topics) || !(self.rejected.topic in self.iggy.topics) || (has(self.rejected.stream) && self.rejected.stream != self.iggy.stream)"
                  message: "rejected.topic cannot be one of iggy.topics: the sink would read its own dead letters"
                - rule: "!has(self.rejected.table) || (self.rejected.action == 'deadLetter' && !(has(self.bigquery.table) && self.bigquery.table == self.rejected.table))"
                  message: rejected.table must be a table of its own, and needs rejected.action deadLetter
                - rule: "!has(self.rows.extraColumn) || self.rows.unknownFields == 'collect' || (has(self.rows.invalidValues) && self.rows.invalidValues == 'collect') || ((has(self.bigquery.schema) && has(self.bigquery.schema.evolve)) || (has(self.bigquery.routing) && self.bigquery.routing.routes.exists(route, has(route.schema) && has(route.schema.evolve))))"
                  message: "in rows, collect, for unknownFields or invalidValues, and extraColumn go together: set both or neither, unless a schema has evolve"
                - rule: self.rows.mode == 'mapped' || !((has(self.bigquery.schema) && has(self.bigquery.schema.evolve)) || (has(self.bigquery.routing) && self.bigquery.routing.routes.exists(route, has(route.schema) && has(route.schema.evolve))))
                  message: "evolve needs rows.mode: mapped, since raw reads no fields"
                - rule: "!has(self.bigquery.changes) || self.delivery != 'exactlyOnce'"
                  message: "bigquery.changes does not need delivery: exactlyOnce, since a change that is sent twice gives the same table. Remove it"
                - rule: "!has(self.bigquery.changes) || (self.rows.mode == 'mapped' && !has(self.rows.root))"
                  message: "bigquery.changes finds the row in each message itself: remove rows.root and rows.mode"
                - rule: "!(has(self.serviceAccountName) && has(self.serviceAccountAnnotations))"
                  message: "serviceAccountAnnotations is for the account that the operator makes: with serviceAccountName, annotate that account"
                - rule: "!has(self.replay) || !has(self.replay.topic) || !has(self.iggy.topics) || self.replay.topic in self.iggy.topics"
                  message: replay.topic must be one of iggy.topics
                - rule: "!has(self.bigquery.credentials) || !(has(self.bigquery.credentials.file) || has(self.bigquery.credentials.env))"
                  message: "bigquery.credentials.file and .env are for sluice run: in a cluster, use secretRef"
              properties:
                iggy:
                  type: object
                  required:
                    - url
                    - credentialsSecretRef
                    - stream
                  description: Where the messages come from.
                  x-kubernetes-validations:
                    - rule: has(self.topics) != has(self.topicPattern)
                      message: set exactly one of topics and topicPattern
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^(https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?|iggy(\+tls)?:\/\/[^\s/@?#]+\/?)$
                      description: The address of Iggy's HTTP API, such as http://iggy:3000; or of its binary protocol, such as iggy://iggy:8090, which needs the apache-iggy package.
                    credentialsSecretRef:
                      type: object
                      required:
                        - name
                      description: A Secret with the keys username and password, or with token (a personal access token).
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                    caSecretRef:
                      description: A private certificate authority to trust for an https or iggy+tls address, in PEM form.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: ca.crt
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    stream:
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                      description: The stream that holds the topics.
                    topics:
                      description: The topics to read. Every partition of each is read.
                      minItems: 1
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        pattern: "[^0-9+]"
                    topicPattern:
                      description: "In place of topics: reads all that match, new ones too. * stands for any text and ? for one character. It never matches a name that ends in .checkpoints or .dead-letters."
                      type: string
                      maxLength: 255
                      pattern: ^[^[\]{}()|^$\\]+$
                    startFrom:
                      default: earliest
                      description: "Where to begin in a partition that has no stored position: earliest, a time such as 2026-01-31T08:00:00Z, or latest, which is the time when this resource was created."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      type: string
                      maxLength: 40
                      pattern: ^(earliest|latest|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                    consumer:
                      description: The name under which offsets are stored. By default sluice.<kind>.<namespace>.<name>.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    pollInterval:
                      default: 100ms
                      description: How often a worker that has caught up looks for new messages. A topic that has been quiet for 5 s gets every third look.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                delivery:
                  default: atLeastOnce
                  description: atLeastOnce may repeat a row after a failure; exactlyOnce gives each message one row.
                  type: string
                  enum:
                    - atLeastOnce
                    - exactlyOnce
                rejected:
                  default:
                    action: deadLetter
                  type: object
                  description: What becomes of a message that cannot be stored.
                  properties:
                    action:
                      default: deadLetter
                      description: deadLetter keeps the message and the reason in an Iggy topic; drop logs and counts it; halt stops its partition until it can be stored.
                      type: string
                      enum:
                        - deadLetter
                        - drop
                        - halt
                    stream:
                      description: The stream of the dead-letter topic. By default iggy.stream.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    topic:
                      description: The dead-letter topic. By default <consumer>.dead-letters.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    redrive:
                      description: Set any new text here, such as the date, to feed the present dead letters to the sink again, once.
                      type: string
                      minLength: 1
                      maxLength: 100
                    retryOnSchemaChange:
                      description: Whether dead letters are redriven as soon as the table or the spec has changed so that it takes them.
                      type: boolean
                    table:
                      description: A table in bigquery.dataset that also gets a row for each dead letter. It is created if it is missing.
                      type: string
                      maxLength: 1024
                      pattern: ^[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]+$
                retry:
                  default:
                    maxAttempts: 5
                    initialDelay: 200ms
                    maxDelay: 5s
                    maxReopenDelay: 30s
                    connectTimeout: 10s
                    requestTimeout: 60s
                  type: object
                  description: How failed requests are repeated.
                  properties:
                    maxAttempts:
                      default: 5
                      description: Quick attempts at one request. After them the sink reports the failure and goes on trying slowly.
                      type: integer
                      minimum: 1
                      maximum: 100
                    initialDelay:
                      default: 200ms
                      description: The wait after the first failed attempt. It then doubles.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxDelay:
                      default: 5s
                      description: The longest wait between quick attempts.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxReopenDelay:
                      default: 30s
                      description: The longest wait between slow attempts, which never end.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    connectTimeout:
                      default: 10s
                      description: How long a connection may take to open.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    requestTimeout:
                      default: 60s
                      description: How long a request may go unanswered.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                batch:
                  default:
                    maxRows: 10000
                    maxRequestBytes: 8000000
                    maxInFlight: 20
                    maxBufferedBytes: 20971520
                    commitInterval: 1s
                  type: object
                  description: Batch sizes and buffering.
                  properties:
                    maxRows:
                      default: 10000
                      description: The most messages in one batch. A batch waits to grow only while a backlog is being read.
                      type: integer
                      minimum: 1
                      maximum: 50000
                    maxRequestBytes:
                      description: The size that no request to the destination exceeds. A row too large for it is rejected.
                      default: 8000000
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('65536')) || quantity(self).isGreaterThan(quantity('9437184')))
                          message: the size must be from 65536 to 9437184 bytes
                      minimum: 65536
                      maximum: 9437184
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    maxInFlight:
                      default: 20
                      description: The most batches that await an answer at once. Batches of rows share maxBufferedBytes equally.
                      type: integer
                      minimum: 1
                      maximum: 64
                    maxBufferedBytes:
                      description: Reading pauses while messages take this much memory, and encoding while their requests do.
                      default: 20971520
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('1048576')) || quantity(self).isGreaterThan(quantity('1073741824')))
                          message: the size must be from 1048576 to 1073741824 bytes
                      minimum: 1048576
                      maximum: 1073741824
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    commitInterval:
                      default: 1s
                      description: How often progress is recorded in Iggy. Under exactlyOnce, rows become visible at this pace.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                bigquery:
                  type: object
                  required:
                    - projectId
                    - dataset
                  description: Where the rows go.
                  x-kubernetes-validations:
                    - rule: has(self.table) || has(self.routing)
                      message: set table, routing or both
                    - rule: has(self.changes) || !has(self.routing) || !self.routing.routes.exists(route, has(route.key))
                      message: a route's key is the primary key for bigquery.changes, which is not set
                  properties:
                    projectId:
                      type: string
                      maxLength: 100
                      pattern: ^([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*$
                      description: The Google Cloud project of the dataset.
                    dataset:
                      type: string
                      maxLength: 1024
                      pattern: ^[A-Za-z0-9_]+$
                      description: The dataset.
                    table:
                      description: The table, in whose name {topic} stands for the name of the topic. It may be left out where routing is set.
                      type: string
                      minLength: 1
                      maxLength: 1024
                      pattern: ^[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]*(\{topic\}[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]*)?$
                    credentials:
                      type: object
                      description: A service account key, in JSON. Without one, Application Default Credentials are used, which covers GKE Workload Identity.
                      x-kubernetes-validations:
                        - rule: "[has(self.secretRef), has(self.file), has(self.env)].exists_one(given, given)"
                          message: set exactly one of secretRef, file and env
                      properties:
                        secretRef:
                          description: A Secret that holds the key.
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The Secret, in the namespace of this resource.
                            key:
                              default: key.json
                              description: The key in the Secret.
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                        file:
                          description: The path of the key file, for sluice run.
                          type: string
                          minLength: 1
                          maxLength: 4096
                        env:
                          description: The name of an environment variable that holds the key, for sluice run.
                          type: string
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                    missingValue:
                      default: defaultValue
                      description: "What an absent key gives in a column that has a default: the default, or NULL."
                      type: string
                      enum:
                        - defaultValue
                        - nullValue
                    extendedTypes:
                      default: false
                      description: Whether INTERVAL and RANGE columns are written. While it is false, a table that has one is refused.
                      type: boolean
                    routing:
                      type: object
                      required:
                        - by
                        - routes
                      description: Several tables. A message that matches no route goes to bigquery.table, or is rejected if that is not set.
                      x-kubernetes-validations:
                        - rule: (self.by == 'topic') != has(self.key)
                          message: "key names the header or field: set it unless routing is by topic"
                      properties:
                        by:
                          type: string
                          enum:
                            - topic
                            - header
                            - field
                          description: "What chooses the table: the message's topic, a header, or a field."
                        key:
                          description: The name of the header or the top-level field, or a path such as $.event.type.
                          type: string
                          maxLength: 300
                          pattern: ^(?:[^$]|\$[^.\[]|\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$)
                        routes:
                          minItems: 1
                          maxItems: 1000
                          type: array
                          description: The only tables that messages can choose.
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                            - value
                          items:
                            type: object
                            required:
                              - value
                              - table
                            properties:
                              value:
                                type: string
                                minLength: 1
                                maxLength: 255
                                description: The topic name, or the exact value of the header or field.
                              table:
                                type: string
                                minLength: 1
                                maxLength: 1024
                                pattern: ^[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]*(\{topic\}[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]*)?$
                                description: The table for these messages. It may hold {topic}.
                              dataset:
                                description: By default bigquery.dataset.
                                type: string
                                maxLength: 1024
                                pattern: ^[A-Za-z0-9_]+$
                              projectId:
                                description: By default bigquery.projectId.
                                type: string
                                maxLength: 100
                                pattern: ^([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*$
                              key:
                                description: For this table, in place of bigquery.changes.key.
                                minItems: 1
                                maxItems: 16
                                type: array
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 300
                              schema:
                                description: For this table, in place of bigquery.schema.
                                type: object
                                x-kubernetes-validations:
                                  - rule: "!(has(self.timePartitioning) && has(self.rangePartitioning))"
                                    message: a table has either timePartitioning or rangePartitioning
                                  - rule: has(self.fields) || has(self.evolve)
                                    message: "set fields, evolve: {} or both"
                                properties:
                                  fields:
                                    description: The columns, in the form that bq show --schema prints.
                                    minItems: 1
                                    type: array
                                    items:
                                      type: object
                                      required:
                                        - name
                                        - type
                                      properties:
                                        name:
                                          type: string
                                          minLength: 1
                                          maxLength: 300
                                          description: The name of the column.
                                        type:
                                          type: string
                                          enum:
                                            - STRING
                                            - BYTES
                                            - INT64
                                            - INTEGER
                                            - FLOAT64
                                            - FLOAT
                                            - NUMERIC
                                            - BIGNUMERIC
                                            - BOOL
                                            - BOOLEAN
                                            - TIMESTAMP
                                            - DATE
                                            - TIME
                                            - DATETIME
                                            - GEOGRAPHY
                                            - JSON
                                            - INTERVAL
                                            - RANGE
                                            - STRUCT
                                            - RECORD
                                          description: Its type.
                                        mode:
                                          description: By default NULLABLE.
                                          type: string
                                          enum:
                                            - NULLABLE
                                            - REQUIRED
                                            - REPEATED
                                        description:
                                          description: Its description.
                                          type: string
                                          maxLength: 16384
                                        defaultValueExpression:
                                          description: Its default, in SQL.
                                          type: string
                                          maxLength: 1024
                                        maxLength:
                                          description: For STRING and BYTES.
                                          minimum: 1
                                          maxLength: 19
                                          pattern: ^[0-9]+$
                                          x-kubernetes-int-or-string: true
                                        precision:
                                          description: For NUMERIC and BIGNUMERIC.
                                          minimum: 1
                                          maximum: 76
                                          maxLength: 19
                                          pattern: ^[0-9]+$
                                          x-kubernetes-int-or-string: true
                                        scale:
                                          description: For NUMERIC and BIGNUMERIC.
                                          minimum: 0
                                          maximum: 38
                                          maxLength: 19
                                          pattern: ^[0-9]+$
                                          x-kubernetes-int-or-string: true
                                        roundingMode:
                                          description: For NUMERIC and BIGNUMERIC.
                                          type: string
                                          maxLength: 40
                                        timestampPrecision:
                                          description: For TIMESTAMP.
                                          minimum: 6
                                          maximum: 12
                                          maxLength: 19
                                          pattern: ^[0-9]+$
                                          x-kubernetes-int-or-string: true
                                        collation:
                                          description: For STRING.
                                          type: string
                                          maxLength: 40
                                        rangeElementType:
                                          description: For RANGE.
                                          type: object
                                          required:
                                            - type
                                          properties:
                                            type:
                                              type: string
                                              enum:
                                                - DATE
                                                - DATETIME
                                                - TIMESTAMP
                                              description: The type of both ends.
                                        policyTags:
                                          description: Who may read it.
                                          type: object
                                          properties:
                                            names:
                                              description: The name of one tag.
                                              maxItems: 1
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 1024
                                        generatedColumn:
                                          description: Passed to BigQuery as it is.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        dataPolicies:
                                          description: Passed to BigQuery as it is.
                                          type: array
                                          items:
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                        dataPolicyList:
                                          description: Passed to BigQuery as it is.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        dataGovernanceTagsInfo:
                                          description: Passed to BigQuery as it is.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        categories:
                                          description: Passed to BigQuery as it is.
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        fields:
                                          description: The fields of a STRUCT, in this same form.
                                          type: array
                                          items:
                                            type: object
                                            required:
                                              - name
                                              - type
                                            properties:
                                              name:
                                                type: string
                                                minLength: 1
                                                maxLength: 300
                                                description: The name of the column.
                                              type:
                                                type: string
                                                enum:
                                                  - STRING
                                                  - BYTES
                                                  - INT64
                                                  - INTEGER
                                                  - FLOAT64
                                                  - FLOAT
                                                  - NUMERIC
                                                  - BIGNUMERIC
                                                  - BOOL
                                                  - BOOLEAN
                                                  - TIMESTAMP
                                                  - DATE
                                                  - TIME
                                                  - DATETIME
                                                  - GEOGRAPHY
                                                  - JSON
                                                  - INTERVAL
                                                  - RANGE
                                                  - STRUCT
                                                  - RECORD
                                                description: Its type.
                                              mode:
                                                description: By default NULLABLE.
                                                type: string
                                                enum:
                                                  - NULLABLE
                                                  - REQUIRED
                                                  - REPEATED
                                              description:
                                                description: Its description.
                                                type: string
                                                maxLength: 16384
                                              defaultValueExpression:
                                                description: Its default, in SQL.
                                                type: string
                                                maxLength: 1024
                                              maxLength:
                                                description: For STRING and BYTES.
                                                minimum: 1
                                                maxLength: 19
                                                pattern: ^[0-9]+$
                                                x-kubernetes-int-or-string: true
                                              precision:
                                                description: For NUMERIC and BIGNUMERIC.
                                                minimum: 1
                                                maximum: 76
                                                maxLength: 19
                                                pattern: ^[0-9]+$
                                                x-kubernetes-int-or-string: true
                                              scale:
                                                description: For NUMERIC and BIGNUMERIC.
                                                minimum: 0
                                                maximum: 38
                                                maxLength: 19
                                                pattern: ^[0-9]+$
                                                x-kubernetes-int-or-string: true
                                              roundingMode:
                                                description: For NUMERIC and BIGNUMERIC.
                                                type: string
                                                maxLength: 40
                                              timestampPrecision:
                                                description: For TIMESTAMP.
                                                minimum: 6
                                                maximum: 12
                                                maxLength: 19
                                                pattern: ^[0-9]+$
                                                x-kubernetes-int-or-string: true
                                              collation:
                                                description: For STRING.
                                                type: string
                                                maxLength: 40
                                              rangeElementType:
                                                description: For RANGE.
                                                type: object
                                                required:
                                                  - type
                                                properties:
                                                  type:
                                                    type: string
                                                    enum:
                                                      - DATE
                                                      - DATETIME
                                                      - TIMESTAMP
                                                    description: The type of both ends.
                                              policyTags:
                                                description: Who may read it.
                                                type: object
                                                properties:
                                                  names:
                                                    description: The name of one tag.
                                                    maxItems: 1
                                                    type: array
                                                    items:
                                                      type: string
                                                      maxLength: 1024
                                              generatedColumn:
                                                description: Passed to BigQuery as it is.
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                              dataPolicies:
                                                description: Passed to BigQuery as it is.
                                                type: array
                                                items:
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                              dataPolicyList:
                                                description: Passed to BigQuery as it is.
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                              dataGovernanceTagsInfo:
                                                description: Passed to BigQuery as it is.
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                              categories:
                                                description: Passed to BigQuery as it is.
                                                type: object
                                                x-kubernetes-preserve-unknown-fields: true
                                              fields:
                                                description: The fields of a STRUCT, in this same form.
                                                type: array
                                                items:
                                                  type: object
                                                  required:
                                                    - name
                                                    - type
                                                  properties:
                                                    name:
                                                      type: string
                                                      minLength: 1
                                                      maxLength: 300
                                                      description: The name of the column.
                                                    type:
                                                      type: string
                                                      enum:
                                                        - STRING
                                                        - BYTES
                                                        - INT64
                                                        - INTEGER
                                                        - FLOAT64
                                                        - FLOAT
                                                        - NUMERIC
                                                        - BIGNUMERIC
                                                        - BOOL
                                                        - BOOLEAN
                                                        - TIMESTAMP
                                                        - DATE
                                                        - TIME
                                                        - DATETIME
                                                        - GEOGRAPHY
                                                        - JSON
                                                        - INTERVAL
                                                        - RANGE
                                                        - STRUCT
                                                        - RECORD
                                                      description: Its type.
                                                    mode:
                                                      description: By default NULLABLE.
                                                      type: string
                                                      enum:
                                                        - NULLABLE
                                                        - REQUIRED
                                                        - REPEATED
                                                    description:
                                                      description: Its description.
                                                      type: string
                                                      maxLength: 16384
                                                    defaultValueExpression:
                                                      description: Its default, in SQL.
                                                      type: string
                                                      maxLength: 1024
                                                    maxLength:
                                                      description: For STRING and BYTES.
                                                      minimum: 1
                                                      maxLength: 19
                                                      pattern: ^[0-9]+$
                                                      x-kubernetes-int-or-string: true
                                                    precision:
                                                      description: For NUMERIC and BIGNUMERIC.
                                                      minimum: 1
                                                      maximum: 76
                                                      maxLength: 19
                                                      pattern: ^[0-9]+$
                                                      x-kubernetes-int-or-string: true
                                                    scale:
                                                      description: For NUMERIC and BIGNUMERIC.
                                                      minimum: 0
                                                      maximum: 38
                                                      maxLength: 19
                                                      pattern: ^[0-9]+$
                                                      x-kubernetes-int-or-string: true
                                                    roundingMode:
                                                      description: For NUMERIC and BIGNUMERIC.
                                                      type: string
                                                      maxLength: 40
                                                    timestampPrecision:
                                                      description: For TIMESTAMP.
                                                      minimum: 6
                                                      maximum: 12
                                                      maxLength: 19
                                                      pattern: ^[0-9]+$
                                                      x-kubernetes-int-or-string: true
                                                    collation:
                                                      description: For STRING.
                                                      type: string
                                                      maxLength: 40
                                                    rangeElementType:
                                                      description: For RANGE.
                                                      type: object
                                                      required:
                                                        - type
                                                      properties:
                                                        type:
                                                          type: string
                                                          enum:
                                                            - DATE
                                                            - DATETIME
                                                            - TIMESTAMP
                                                          description: The type of both ends.
                                                    policyTags:
                                                      description: Who may read it.
                                                      type: object
                                                      properties:
                                                        names:
                                                          description: The name of one tag.
                                                          maxItems: 1
                                                          type: array
                                                          items:
                                                            type: string
                                                            maxLength: 1024
                                                    generatedColumn:
                                                      description: Passed to BigQuery as it is.
                                                      type: object
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    dataPolicies:
                                                      description: Passed to BigQuery as it is.
                                                      type: array
                                                      items:
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                    dataPolicyList:
                                                      description: Passed to BigQuery as it is.
                                                      type: object
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    dataGovernanceTagsInfo:
                                                      description: Passed to BigQuery as it is.
                                                      type: object
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    categories:
                                                      description: Passed to BigQuery as it is.
                                                      type: object
                                                      x-kubernetes-preserve-unknown-fields: true
                                                    fields:
                                                      description: The fields of a STRUCT, in this same form.
                                                      type: array
                                                      items:
                                                        type: object
                                                        required:
                                                          - name
                                                          - type
                                                        properties:
                                                          name:
                                                            type: string
                                                            minLength: 1
                                                            maxLength: 300
                                                            description: The name of the column.
                                                          type:
                                                            type: string
                                                            enum:
                                                              - STRING
                                                              - BYTES
                                                              - INT64
                                                              - INTEGER
                                                              - FLOAT64
                                                              - FLOAT
                                                              - NUMERIC
                                                              - BIGNUMERIC
                                                              - BOOL
                                                              - BOOLEAN
                                                              - TIMESTAMP
                                                              - DATE
                                                              - TIME
                                                              - DATETIME
                                                              - GEOGRAPHY
                                                              - JSON
                                                              - INTERVAL
                                                              - RANGE
                                                              - STRUCT
                                                              - RECORD
                                                            description: Its type.
                                                          mode:
                                                            description: By default NULLABLE.
                                                            type: string
                                                            enum:
                                                              - NULLABLE
                                                              - REQUIRED
                                                              - REPEATED
                                                          description:
                                                            description: Its description.
                                                            type: string
                                                            maxLength: 16384
                                                          defaultValueExpression:
                                                            description: Its default, in SQL.
                                                            type: string
                                                            maxLength: 1024
                                                          maxLength:
                                                            description: For STRING and BYTES.
                                                            minimum: 1
                                                            maxLength: 19
                                                            pattern: ^[0-9]+$
                                                            x-kubernetes-int-or-string: true
                                                          precision:
                                                            description: For NUMERIC and BIGNUMERIC.
                                                            minimum: 1
                                                            maximum: 76
                                                            maxLength: 19
                                                            pattern: ^[0-9]+$
                                                            x-kubernetes-int-or-string: true
                                                          scale:
                                                            description: For NUMERIC and BIGNUMERIC.
                                                            minimum: 0
                                                            maximum: 38
                                                            maxLength: 19
                                                            pattern: ^[0-9]+$
                                                            x-kubernetes-int-or-string: true
                                                          roundingMode:
                                                            description: For NUMERIC and BIGNUMERIC.
                                                            type: string
                                                            maxLength: 40
                                                          timestampPrecision:
                                                            description: For TIMESTAMP.
                                                            minimum: 6
                                                            maximum: 12
                                                            maxLength: 19
                                                            pattern: ^[0-9]+$
                                                            x-kubernetes-int-or-string: true
                                                          collation:
                                                            description: For STRING.
                                                            type: string
                                                            maxLength: 40
                                                          rangeElementType:
                                                            description: For RANGE.
                                                            type: object
                                                            required:
                                                              - type
                                                            properties:
                                                              type:
                                                                type: string
                                                                enum:
                                                                  - DATE
                                                                  - DATETIME
                                                                  - TIMESTAMP
                                                                description: The type of both ends.
                                                          policyTags:
                                                            description: Who may read it.
                                                            type: object
                                                            properties:
                                                              names:
                                                                description: The name of one tag.
                                                                maxItems: 1
                                                                type: array
                                                                items:
                                                                  type: string
                                                                  maxLength: 1024
                                                          generatedColumn:
                                                            description: Passed to BigQuery as it is.
                                                            type: object
                                                            x-kubernetes-preserve-unknown-fields: true
                                                          dataPolicies:
                                                            description: Passed to BigQuery as it is.
                                                            type: array
                                                            items:
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                          dataPolicyList:
                                                            description: Passed to BigQuery as it is.
                                                            type: object
                                                            x-kubernetes-preserve-unknown-fields: true
                                                          dataGovernanceTagsInfo:
                                                            description: Passed to BigQuery as it is.
                                                            type: object
                                                            x-kubernetes-preserve-unknown-fields: true
                                                          categories:
                                                            description: Passed to BigQuery as it is.
                                                            type: object
                                                            x-kubernetes-preserve-unknown-fields: true
                                                          fields:
                                                            description: The fields of a STRUCT, in this same form.
                                                            type: array
                                                            items:
                                                              type: object
                                                              required:
                                                                - name
                                                                - type
                                                              properties:
                                                                name:
                                                                  type: string
                                                                  minLength: 1
                                                                  maxLength: 300
                                                                  description: The name of the column.
                                                                type:
                                                                  type: string
                                                                  enum:
                                                                    - STRING
                                                                    - BYTES
                                                                    - INT64
                                                                    - INTEGER
                                                                    - FLOAT64
                                                                    - FLOAT
                                                                    - NUMERIC
                                                                    - BIGNUMERIC
                                                                    - BOOL
                                                                    - BOOLEAN
                                                                    - TIMESTAMP
                                                                    - DATE
                                                                    - TIME
                                                                    - DATETIME
                                                                    - GEOGRAPHY
                                                                    - JSON
                                                                    - INTERVAL
                                                                    - RANGE
                                                                    - STRUCT
                                                                    - RECORD
                                                                  description: Its type.
                                                                mode:
                                                                  description: By default NULLABLE.
                                                                  type: string
                                                                  enum:
                                                                    - NULLABLE
                                                                    - REQUIRED
                                                                    - REPEATED
                                                                description:
                                                                  description: Its description.
                                                                  type: string
                                                                  maxLength: 16384
                                                                defaultValueExpression:
                                                                  description: Its default, in SQL.
                                                                  type: string
                                                                  maxLength: 1024
                                                                maxLength:
                                                                  description: For STRING and BYTES.
                                                                  minimum: 1
                                                                  maxLength: 19
                                                                  pattern: ^[0-9]+$
                                                                  x-kubernetes-int-or-string: true
                                                                precision:
                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                  minimum: 1
                                                                  maximum: 76
                                                                  maxLength: 19
                                                                  pattern: ^[0-9]+$
                                                                  x-kubernetes-int-or-string: true
                                                                scale:
                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                  minimum: 0
                                                                  maximum: 38
                                                                  maxLength: 19
                                                                  pattern: ^[0-9]+$
                                                                  x-kubernetes-int-or-string: true
                                                                roundingMode:
                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                  type: string
                                                                  maxLength: 40
                                                                timestampPrecision:
                                                                  description: For TIMESTAMP.
                                                                  minimum: 6
                                                                  maximum: 12
                                                                  maxLength: 19
                                                                  pattern: ^[0-9]+$
                                                                  x-kubernetes-int-or-string: true
                                                                collation:
                                                                  description: For STRING.
                                                                  type: string
                                                                  maxLength: 40
                                                                rangeElementType:
                                                                  description: For RANGE.
                                                                  type: object
                                                                  required:
                                                                    - type
                                                                  properties:
                                                                    type:
                                                                      type: string
                                                                      enum:
                                                                        - DATE
                                                                        - DATETIME
                                                                        - TIMESTAMP
                                                                      description: The type of both ends.
                                                                policyTags:
                                                                  description: Who may read it.
                                                                  type: object
                                                                  properties:
                                                                    names:
                                                                      description: The name of one tag.
                                                                      maxItems: 1
                                                                      type: array
                                                                      items:
                                                                        type: string
                                                                        maxLength: 1024
                                                                generatedColumn:
                                                                  description: Passed to BigQuery as it is.
                                                                  type: object
                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                dataPolicies:
                                                                  description: Passed to BigQuery as it is.
                                                                  type: array
                                                                  items:
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                dataPolicyList:
                                                                  description: Passed to BigQuery as it is.
                                                                  type: object
                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                dataGovernanceTagsInfo:
                                                                  description: Passed to BigQuery as it is.
                                                                  type: object
                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                categories:
                                                                  description: Passed to BigQuery as it is.
                                                                  type: object
                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                fields:
                                                                  description: The fields of a STRUCT, in this same form.
                                                                  type: array
                                                                  items:
                                                                    type: object
                                                                    required:
                                                                      - name
                                                                      - type
                                                                    properties:
                                                                      name:
                                                                        type: string
                                                                        minLength: 1
                                                                        maxLength: 300
                                                                        description: The name of the column.
                                                                      type:
                                                                        type: string
                                                                        enum:
                                                                          - STRING
                                                                          - BYTES
                                                                          - INT64
                                                                          - INTEGER
                                                                          - FLOAT64
                                                                          - FLOAT
                                                                          - NUMERIC
                                                                          - BIGNUMERIC
                                                                          - BOOL
                                                                          - BOOLEAN
                                                                          - TIMESTAMP
                                                                          - DATE
                                                                          - TIME
                                                                          - DATETIME
                                                                          - GEOGRAPHY
                                                                          - JSON
                                                                          - INTERVAL
                                                                          - RANGE
                                                                          - STRUCT
                                                                          - RECORD
                                                                        description: Its type.
                                                                      mode:
                                                                        description: By default NULLABLE.
                                                                        type: string
                                                                        enum:
                                                                          - NULLABLE
                                                                          - REQUIRED
                                                                          - REPEATED
                                                                      description:
                                                                        description: Its description.
                                                                        type: string
                                                                        maxLength: 16384
                                                                      defaultValueExpression:
                                                                        description: Its default, in SQL.
                                                                        type: string
                                                                        maxLength: 1024
                                                                      maxLength:
                                                                        description: For STRING and BYTES.
                                                                        minimum: 1
                                                                        maxLength: 19
                                                                        pattern: ^[0-9]+$
                                                                        x-kubernetes-int-or-string: true
                                                                      precision:
                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                        minimum: 1
                                                                        maximum: 76
                                                                        maxLength: 19
                                                                        pattern: ^[0-9]+$
                                                                        x-kubernetes-int-or-string: true
                                                                      scale:
                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                        minimum: 0
                                                                        maximum: 38
                                                                        maxLength: 19
                                                                        pattern: ^[0-9]+$
                                                                        x-kubernetes-int-or-string: true
                                                                      roundingMode:
                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                        type: string
                                                                        maxLength: 40
                                                                      timestampPrecision:
                                                                        description: For TIMESTAMP.
                                                                        minimum: 6
                                                                        maximum: 12
                                                                        maxLength: 19
                                                                        pattern: ^[0-9]+$
                                                                        x-kubernetes-int-or-string: true
                                                                      collation:
                                                                        description: For STRING.
                                                                        type: string
                                                                        maxLength: 40
                                                                      rangeElementType:
                                                                        description: For RANGE.
                                                                        type: object
                                                                        required:
                                                                          - type
                                                                        properties:
                                                                          type:
                                                                            type: string
                                                                            enum:
                                                                              - DATE
                                                                              - DATETIME
                                                                              - TIMESTAMP
                                                                            description: The type of both ends.
                                                                      policyTags:
                                                                        description: Who may read it.
                                                                        type: object
                                                                        properties:
                                                                          names:
                                                                            description: The name of one tag.
                                                                            maxItems: 1
                                                                            type: array
                                                                            items:
                                                                              type: string
                                                                              maxLength: 1024
                                                                      generatedColumn:
                                                                        description: Passed to BigQuery as it is.
                                                                        type: object
                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                      dataPolicies:
                                                                        description: Passed to BigQuery as it is.
                                                                        type: array
                                                                        items:
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                      dataPolicyList:
                                                                        description: Passed to BigQuery as it is.
                                                                        type: object
                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                      dataGovernanceTagsInfo:
                                                                        description: Passed to BigQuery as it is.
                                                                        type: object
                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                      categories:
                                                                        description: Passed to BigQuery as it is.
                                                                        type: object
                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                      fields:
                                                                        description: The fields of a STRUCT, in this same form.
                                                                        type: array
                                                                        items:
                                                                          type: object
                                                                          required:
                                                                            - name
                                                                            - type
                                                                          properties:
                                                                            name:
                                                                              type: string
                                                                              minLength: 1
                                                                              maxLength: 300
                                                                              description: The name of the column.
                                                                            type:
                                                                              type: string
                                                                              enum:
                                                                                - STRING
                                                                                - BYTES
                                                                                - INT64
                                                                                - INTEGER
                                                                                - FLOAT64
                                                                                - FLOAT
                                                                                - NUMERIC
                                                                                - BIGNUMERIC
                                                                                - BOOL
                                                                                - BOOLEAN
                                                                                - TIMESTAMP
                                                                                - DATE
                                                                                - TIME
                                                                                - DATETIME
                                                                                - GEOGRAPHY
                                                                                - JSON
                                                                                - INTERVAL
                                                                                - RANGE
                                                                                - STRUCT
                                                                                - RECORD
                                                                              description: Its type.
                                                                            mode:
                                                                              description: By default NULLABLE.
                                                                              type: string
                                                                              enum:
                                                                                - NULLABLE
                                                                                - REQUIRED
                                                                                - REPEATED
                                                                            description:
                                                                              description: Its description.
                                                                              type: string
                                                                              maxLength: 16384
                                                                            defaultValueExpression:
                                                                              description: Its default, in SQL.
                                                                              type: string
                                                                              maxLength: 1024
                                                                            maxLength:
                                                                              description: For STRING and BYTES.
                                                                              minimum: 1
                                                                              maxLength: 19
                                                                              pattern: ^[0-9]+$
                                                                              x-kubernetes-int-or-string: true
                                                                            precision:
                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                              minimum: 1
                                                                              maximum: 76
                                                                              maxLength: 19
                                                                              pattern: ^[0-9]+$
                                                                              x-kubernetes-int-or-string: true
                                                                            scale:
                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                              minimum: 0
                                                                              maximum: 38
                                                                              maxLength: 19
                                                                              pattern: ^[0-9]+$
                                                                              x-kubernetes-int-or-string: true
                                                                            roundingMode:
                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                              type: string
                                                                              maxLength: 40
                                                                            timestampPrecision:
                                                                              description: For TIMESTAMP.
                                                                              minimum: 6
                                                                              maximum: 12
                                                                              maxLength: 19
                                                                              pattern: ^[0-9]+$
                                                                              x-kubernetes-int-or-string: true
                                                                            collation:
                                                                              description: For STRING.
                                                                              type: string
                                                                              maxLength: 40
                                                                            rangeElementType:
                                                                              description: For RANGE.
                                                                              type: object
                                                                              required:
                                                                                - type
                                                                              properties:
                                                                                type:
                                                                                  type: string
                                                                                  enum:
                                                                                    - DATE
                                                                                    - DATETIME
                                                                                    - TIMESTAMP
                                                                                  description: The type of both ends.
                                                                            policyTags:
                                                                              description: Who may read it.
                                                                              type: object
                                                                              properties:
                                                                                names:
                                                                                  description: The name of one tag.
                                                                                  maxItems: 1
                                                                                  type: array
                                                                                  items:
                                                                                    type: string
                                                                                    maxLength: 1024
                                                                            generatedColumn:
                                                                              description: Passed to BigQuery as it is.
                                                                              type: object
                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                            dataPolicies:
                                                                              description: Passed to BigQuery as it is.
                                                                              type: array
                                                                              items:
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                            dataPolicyList:
                                                                              description: Passed to BigQuery as it is.
                                                                              type: object
                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                            dataGovernanceTagsInfo:
                                                                              description: Passed to BigQuery as it is.
                                                                              type: object
                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                            categories:
                                                                              description: Passed to BigQuery as it is.
                                                                              type: object
                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                            fields:
                                                                              description: The fields of a STRUCT, in this same form.
                                                                              type: array
                                                                              items:
                                                                                type: object
                                                                                required:
                                                                                  - name
                                                                                  - type
                                                                                properties:
                                                                                  name:
                                                                                    type: string
                                                                                    minLength: 1
                                                                                    maxLength: 300
                                                                                    description: The name of the column.
                                                                                  type:
                                                                                    type: string
                                                                                    enum:
                                                                                      - STRING
                                                                                      - BYTES
                                                                                      - INT64
                                                                                      - INTEGER
                                                                                      - FLOAT64
                                                                                      - FLOAT
                                                                                      - NUMERIC
                                                                                      - BIGNUMERIC
                                                                                      - BOOL
                                                                                      - BOOLEAN
                                                                                      - TIMESTAMP
                                                                                      - DATE
                                                                                      - TIME
                                                                                      - DATETIME
                                                                                      - GEOGRAPHY
                                                                                      - JSON
                                                                                      - INTERVAL
                                                                                      - RANGE
                                                                                      - STRUCT
                                                                                      - RECORD
                                                                                    description: Its type.
                                                                                  mode:
                                                                                    description: By default NULLABLE.
                                                                                    type: string
                                                                                    enum:
                                                                                      - NULLABLE
                                                                                      - REQUIRED
                                                                                      - REPEATED
                                                                                  description:
                                                                                    description: Its description.
                                                                                    type: string
                                                                                    maxLength: 16384
                                                                                  defaultValueExpression:
                                                                                    description: Its default, in SQL.
                                                                                    type: string
                                                                                    maxLength: 1024
                                                                                  maxLength:
                                                                                    description: For STRING and BYTES.
                                                                                    minimum: 1
                                                                                    maxLength: 19
                                                                                    pattern: ^[0-9]+$
                                                                                    x-kubernetes-int-or-string: true
                                                                                  precision:
                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                    minimum: 1
                                                                                    maximum: 76
                                                                                    maxLength: 19
                                                                                    pattern: ^[0-9]+$
                                                                                    x-kubernetes-int-or-string: true
                                                                                  scale:
                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                    minimum: 0
                                                                                    maximum: 38
                                                                                    maxLength: 19
                                                                                    pattern: ^[0-9]+$
                                                                                    x-kubernetes-int-or-string: true
                                                                                  roundingMode:
                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                    type: string
                                                                                    maxLength: 40
                                                                                  timestampPrecision:
                                                                                    description: For TIMESTAMP.
                                                                                    minimum: 6
                                                                                    maximum: 12
                                                                                    maxLength: 19
                                                                                    pattern: ^[0-9]+$
                                                                                    x-kubernetes-int-or-string: true
                                                                                  collation:
                                                                                    description: For STRING.
                                                                                    type: string
                                                                                    maxLength: 40
                                                                                  rangeElementType:
                                                                                    description: For RANGE.
                                                                                    type: object
                                                                                    required:
                                                                                      - type
                                                                                    properties:
                                                                                      type:
                                                                                        type: string
                                                                                        enum:
                                                                                          - DATE
                                                                                          - DATETIME
                                                                                          - TIMESTAMP
                                                                                        description: The type of both ends.
                                                                                  policyTags:
                                                                                    description: Who may read it.
                                                                                    type: object
                                                                                    properties:
                                                                                      names:
                                                                                        description: The name of one tag.
                                                                                        maxItems: 1
                                                                                        type: array
                                                                                        items:
                                                                                          type: string
                                                                                          maxLength: 1024
                                                                                  generatedColumn:
                                                                                    description: Passed to BigQuery as it is.
                                                                                    type: object
                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                  dataPolicies:
                                                                                    description: Passed to BigQuery as it is.
                                                                                    type: array
                                                                                    items:
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                  dataPolicyList:
                                                                                    description: Passed to BigQuery as it is.
                                                                                    type: object
                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                  dataGovernanceTagsInfo:
                                                                                    description: Passed to BigQuery as it is.
                                                                                    type: object
                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                  categories:
                                                                                    description: Passed to BigQuery as it is.
                                                                                    type: object
                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                  fields:
                                                                                    description: The fields of a STRUCT, in this same form.
                                                                                    type: array
                                                                                    items:
                                                                                      type: object
                                                                                      required:
                                                                                        - name
                                                                                        - type
                                                                                      properties:
                                                                                        name:
                                                                                          type: string
                                                                                          minLength: 1
                                                                                          maxLength: 300
                                                                                          description: The name of the column.
                                                                                        type:
                                                                                          type: string
                                                                                          enum:
                                                                                            - STRING
                                                                                            - BYTES
                                                                                            - INT64
                                                                                            - INTEGER
                                                                                            - FLOAT64
                                                                                            - FLOAT
                                                                                            - NUMERIC
                                                                                            - BIGNUMERIC
                                                                                            - BOOL
                                                                                            - BOOLEAN
                                                                                            - TIMESTAMP
                                                                                            - DATE
                                                                                            - TIME
                                                                                            - DATETIME
                                                                                            - GEOGRAPHY
                                                                                            - JSON
                                                                                            - INTERVAL
                                                                                            - RANGE
                                                                                            - STRUCT
                                                                                            - RECORD
                                                                                          description: Its type.
                                                                                        mode:
                                                                                          description: By default NULLABLE.
                                                                                          type: string
                                                                                          enum:
                                                                                            - NULLABLE
                                                                                            - REQUIRED
                                                                                            - REPEATED
                                                                                        description:
                                                                                          description: Its description.
                                                                                          type: string
                                                                                          maxLength: 16384
                                                                                        defaultValueExpression:
                                                                                          description: Its default, in SQL.
                                                                                          type: string
                                                                                          maxLength: 1024
                                                                                        maxLength:
                                                                                          description: For STRING and BYTES.
                                                                                          minimum: 1
                                                                                          maxLength: 19
                                                                                          pattern: ^[0-9]+$
                                                                                          x-kubernetes-int-or-string: true
                                                                                        precision:
                                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                                          minimum: 1
                                                                                          maximum: 76
                                                                                          maxLength: 19
                                                                                          pattern: ^[0-9]+$
                                                                                          x-kubernetes-int-or-string: true
                                                                                        scale:
                                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                                          minimum: 0
                                                                                          maximum: 38
                                                                                          maxLength: 19
                                                                                          pattern: ^[0-9]+$
                                                                                          x-kubernetes-int-or-string: true
                                                                                        roundingMode:
                                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                                          type: string
                                                                                          maxLength: 40
                                                                                        timestampPrecision:
                                                                                          description: For TIMESTAMP.
                                                                                          minimum: 6
                                                                                          maximum: 12
                                                                                          maxLength: 19
                                                                                          pattern: ^[0-9]+$
                                                                                          x-kubernetes-int-or-string: true
                                                                                        collation:
                                                                                          description: For STRING.
                                                                                          type: string
                                                                                          maxLength: 40
                                                                                        rangeElementType:
                                                                                          description: For RANGE.
                                                                                          type: object
                                                                                          required:
                                                                                            - type
                                                                                          properties:
                                                                                            type:
                                                                                              type: string
                                                                                              enum:
                                                                                                - DATE
                                                                                                - DATETIME
                                                                                                - TIMESTAMP
                                                                                              description: The type of both ends.
                                                                                        policyTags:
                                                                                          description: Who may read it.
                                                                                          type: object
                                                                                          properties:
                                                                                            names:
                                                                                              description: The name of one tag.
                                                                                              maxItems: 1
                                                                                              type: array
                                                                                              items:
                                                                                                type: string
                                                                                                maxLength: 1024
                                                                                        generatedColumn:
                                                                                          description: Passed to BigQuery as it is.
                                                                                          type: object
                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                        dataPolicies:
                                                                                          description: Passed to BigQuery as it is.
                                                                                          type: array
                                                                                          items:
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                        dataPolicyList:
                                                                                          description: Passed to BigQuery as it is.
                                                                                          type: object
                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                        dataGovernanceTagsInfo:
                                                                                          description: Passed to BigQuery as it is.
                                                                                          type: object
                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                        categories:
                                                                                          description: Passed to BigQuery as it is.
                                                                                          type: object
                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                        fields:
                                                                                          description: The fields of a STRUCT, in this same form.
                                                                                          type: array
                                                                                          items:
                                                                                            type: object
                                                                                            required:
                                                                                              - name
                                                                                              - type
                                                                                            properties:
                                                                                              name:
                                                                                                type: string
                                                                                                minLength: 1
                                                                                                maxLength: 300
                                                                                                description: The name of the column.
                                                                                              type:
                                                                                                type: string
                                                                                                enum:
                                                                                                  - STRING
                                                                                                  - BYTES
                                                                                                  - INT64
                                                                                                  - INTEGER
                                                                                                  - FLOAT64
                                                                                                  - FLOAT
                                                                                                  - NUMERIC
                                                                                                  - BIGNUMERIC
                                                                                                  - BOOL
                                                                                                  - BOOLEAN
                                                                                                  - TIMESTAMP
                                                                                                  - DATE
                                                                                                  - TIME
                                                                                                  - DATETIME
                                                                                                  - GEOGRAPHY
                                                                                                  - JSON
                                                                                                  - INTERVAL
                                                                                                  - RANGE
                                                                                                  - STRUCT
                                                                                                  - RECORD
                                                                                                description: Its type.
                                                                                              mode:
                                                                                                description: By default NULLABLE.
                                                                                                type: string
                                                                                                enum:
                                                                                                  - NULLABLE
                                                                                                  - REQUIRED
                                                                                                  - REPEATED
                                                                                              description:
                                                                                                description: Its description.
                                                                                                type: string
                                                                                                maxLength: 16384
                                                                                              defaultValueExpression:
                                                                                                description: Its default, in SQL.
                                                                                                type: string
                                                                                                maxLength: 1024
                                                                                              maxLength:
                                                                                                description: For STRING and BYTES.
                                                                                                minimum: 1
                                                                                                maxLength: 19
                                                                                                pattern: ^[0-9]+$
                                                                                                x-kubernetes-int-or-string: true
                                                                                              precision:
                                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                                minimum: 1
                                                                                                maximum: 76
                                                                                                maxLength: 19
                                                                                                pattern: ^[0-9]+$
                                                                                                x-kubernetes-int-or-string: true
                                                                                              scale:
                                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                                minimum: 0
                                                                                                maximum: 38
                                                                                                maxLength: 19
                                                                                                pattern: ^[0-9]+$
                                                                                                x-kubernetes-int-or-string: true
                                                                                              roundingMode:
                                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                                type: string
                                                                                                maxLength: 40
                                                                                              timestampPrecision:
                                                                                                description: For TIMESTAMP.
                                                                                                minimum: 6
                                                                                                maximum: 12
                                                                                                maxLength: 19
                                                                                                pattern: ^[0-9]+$
                                                                                                x-kubernetes-int-or-string: true
                                                                                              collation:
                                                                                                description: For STRING.
                                                                                                type: string
                                                                                                maxLength: 40
                                                                                              rangeElementType:
                                                                                                description: For RANGE.
                                                                                                type: object
                                                                                                required:
                                                                                                  - type
                                                                                                properties:
                                                                                                  type:
                                                                                                    type: string
                                                                                                    enum:
                                                                                                      - DATE
                                                                                                      - DATETIME
                                                                                                      - TIMESTAMP
                                                                                                    description: The type of both ends.
                                                                                              policyTags:
                                                                                                description: Who may read it.
                                                                                                type: object
                                                                                                properties:
                                                                                                  names:
                                                                                                    description: The name of one tag.
                                                                                                    maxItems: 1
                                                                                                    type: array
                                                                                                    items:
                                                                                                      type: string
                                                                                                      maxLength: 1024
                                                                                              generatedColumn:
                                                                                                description: Passed to BigQuery as it is.
                                                                                                type: object
                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                              dataPolicies:
                                                                                                description: Passed to BigQuery as it is.
                                                                                                type: array
                                                                                                items:
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                              dataPolicyList:
                                                                                                description: Passed to BigQuery as it is.
                                                                                                type: object
                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                              dataGovernanceTagsInfo:
                                                                                                description: Passed to BigQuery as it is.
                                                                                                type: object
                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                              categories:
                                                                                                description: Passed to BigQuery as it is.
                                                                                                type: object
                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                              fields:
                                                                                                description: The fields of a STRUCT, in this same form.
                                                                                                type: array
                                                                                                items:
                                                                                                  type: object
                                                                                                  required:
                                                                                                    - name
                                                                                                    - type
                                                                                                  properties:
                                                                                                    name:
                                                                                                      type: string
                                                                                                      minLength: 1
                                                                                                      maxLength: 300
                                                                                                      description: The name of the column.
                                                                                                    type:
                                                                                                      type: string
                                                                                                      enum:
                                                                                                        - STRING
                                                                                                        - BYTES
                                                                                                        - INT64
                                                                                                        - INTEGER
                                                                                                        - FLOAT64
                                                                                                        - FLOAT
                                                                                                        - NUMERIC
                                                                                                        - BIGNUMERIC
                                                                                                        - BOOL
                                                                                                        - BOOLEAN
                                                                                                        - TIMESTAMP
                                                                                                        - DATE
                                                                                                        - TIME
                                                                                                        - DATETIME
                                                                                                        - GEOGRAPHY
                                                                                                        - JSON
                                                                                                        - INTERVAL
                                                                                                        - RANGE
                                                                                                        - STRUCT
                                                                                                        - RECORD
                                                                                                      description: Its type.
                                                                                                    mode:
                                                                                                      description: By default NULLABLE.
                                                                                                      type: string
                                                                                                      enum:
                                                                                                        - NULLABLE
                                                                                                        - REQUIRED
                                                                                                        - REPEATED
                                                                                                    description:
                                                                                                      description: Its description.
                                                                                                      type: string
                                                                                                      maxLength: 16384
                                                                                                    defaultValueExpression:
                                                                                                      description: Its default, in SQL.
                                                                                                      type: string
                                                                                                      maxLength: 1024
                                                                                                    maxLength:
                                                                                                      description: For STRING and BYTES.
                                                                                                      minimum: 1
                                                                                                      maxLength: 19
                                                                                                      pattern: ^[0-9]+$
                                                                                                      x-kubernetes-int-or-string: true
                                                                                                    precision:
                                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                                      minimum: 1
                                                                                                      maximum: 76
                                                                                                      maxLength: 19
                                                                                                      pattern: ^[0-9]+$
                                                                                                      x-kubernetes-int-or-string: true
                                                                                                    scale:
                                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                                      minimum: 0
                                                                                                      maximum: 38
                                                                                                      maxLength: 19
                                                                                                      pattern: ^[0-9]+$
                                                                                                      x-kubernetes-int-or-string: true
                                                                                                    roundingMode:
                                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                                      type: string
                                                                                                      maxLength: 40
                                                                                                    timestampPrecision:
                                                                                                      description: For TIMESTAMP.
                                                                                                      minimum: 6
                                                                                                      maximum: 12
                                                                                                      maxLength: 19
                                                                                                      pattern: ^[0-9]+$
                                                                                                      x-kubernetes-int-or-string: true
                                                                                                    collation:
                                                                                                      description: For STRING.
                                                                                                      type: string
                                                                                                      maxLength: 40
                                                                                                    rangeElementType:
                                                                                                      description: For RANGE.
                                                                                                      type: object
                                                                                                      required:
                                                                                                        - type
                                                                                                      properties:
                                                                                                        type:
                                                                                                          type: string
                                                                                                          enum:
                                                                                                            - DATE
                                                                                                            - DATETIME
                                                                                                            - TIMESTAMP
                                                                                                          description: The type of both ends.
                                                                                                    policyTags:
                                                                                                      description: Who may read it.
                                                                                                      type: object
                                                                                                      properties:
                                                                                                        names:
                                                                                                          description: The name of one tag.
                                                                                                          maxItems: 1
                                                                                                          type: array
                                                                                                          items:
                                                                                                            type: string
                                                                                                            maxLength: 1024
                                                                                                    generatedColumn:
                                                                                                      description: Passed to BigQuery as it is.
                                                                                                      type: object
                                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                                    dataPolicies:
                                                                                                      description: Passed to BigQuery as it is.
                                                                                                      type: array
                                                                                                      items:
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                    dataPolicyList:
                                                                                                      description: Passed to BigQuery as it is.
                                                                                                      type: object
                                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                                    dataGovernanceTagsInfo:
                                                                                                      description: Passed to BigQuery as it is.
                                                                                                      type: object
                                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                                    categories:
                                                                                                      description: Passed to BigQuery as it is.
                                                                                                      type: object
                                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                                    fields:
                                                                                                      description: The fields of a STRUCT, in this same form.
                                                                                                      type: array
                                                                                                      items:
                                                                                                        type: object
                                                                                                        required:
                                                                                                          - name
                                                                                                          - type
                                                                                                        properties:
                                                                                                          name:
                                                                                                            type: string
                                                                                                            minLength: 1
                                                                                                            maxLength: 300
                                                                                                            description: The name of the column.
                                                                                                          type:
                                                                                                            type: string
                                                                                                            enum:
                                                                                                              - STRING
                                                                                                              - BYTES
                                                                                                              - INT64
                                                                                                              - INTEGER
                                                                                                              - FLOAT64
                                                                                                              - FLOAT
                                                                                                              - NUMERIC
                                                                                                              - BIGNUMERIC
                                                                                                              - BOOL
                                                                                                              - BOOLEAN
                                                                                                              - TIMESTAMP
                                                                                                              - DATE
                                                                                                              - TIME
                                                                                                              - DATETIME
                                                                                                              - GEOGRAPHY
                                                                                                              - JSON
                                                                                                              - INTERVAL
                                                                                                              - RANGE
                                                                                                              - STRUCT
                                                                                                              - RECORD
                                                                                                            description: Its type.
                                                                                                          mode:
                                                                                                            description: By default NULLABLE.
                                                                                                            type: string
                                                                                                            enum:
                                                                                                              - NULLABLE
                                                                                                              - REQUIRED
                                                                                                              - REPEATED
                                                                                                          description:
                                                                                                            description: Its description.
                                                                                                            type: string
                                                                                                            maxLength: 16384
                                                                                                          defaultValueExpression:
                                                                                                            description: Its default, in SQL.
                                                                                                            type: string
                                                                                                            maxLength: 1024
                                                                                                          maxLength:
                                                                                                            description: For STRING and BYTES.
                                                                                                            minimum: 1
                                                                                                            maxLength: 19
                                                                                                            pattern: ^[0-9]+$
                                                                                                            x-kubernetes-int-or-string: true
                                                                                                          precision:
                                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                                            minimum: 1
                                                                                                            maximum: 76
                                                                                                            maxLength: 19
                                                                                                            pattern: ^[0-9]+$
                                                                                                            x-kubernetes-int-or-string: true
                                                                                                          scale:
                                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                                            minimum: 0
                                                                                                            maximum: 38
                                                                                                            maxLength: 19
                                                                                                            pattern: ^[0-9]+$
                                                                                                            x-kubernetes-int-or-string: true
                                                                                                          roundingMode:
                                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                                            type: string
                                                                                                            maxLength: 40
                                                                                                          timestampPrecision:
                                                                                                            description: For TIMESTAMP.
                                                                                                            minimum: 6
                                                                                                            maximum: 12
                                                                                                            maxLength: 19
                                                                                                            pattern: ^[0-9]+$
                                                                                                            x-kubernetes-int-or-string: true
                                                                                                          collation:
                                                                                                            description: For STRING.
                                                                                                            type: string
                                                                                                            maxLength: 40
                                                                                                          rangeElementType:
                                                                                                            description: For RANGE.
                                                                                                            type: object
                                                                                                            required:
                                                                                                              - type
                                                                                                            properties:
                                                                                                              type:
                                                                                                                type: string
                                                                                                                enum:
                                                                                                                  - DATE
                                                                                                                  - DATETIME
                                                                                                                  - TIMESTAMP
                                                                                                                description: The type of both ends.
                                                                                                          policyTags:
                                                                                                            description: Who may read it.
                                                                                                            type: object
                                                                                                            properties:
                                                                                                              names:
                                                                                                                description: The name of one tag.
                                                                                                                maxItems: 1
                                                                                                                type: array
                                                                                                                items:
                                                                                                                  type: string
                                                                                                                  maxLength: 1024
                                                                                                          generatedColumn:
                                                                                                            description: Passed to BigQuery as it is.
                                                                                                            type: object
                                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                                          dataPolicies:
                                                                                                            description: Passed to BigQuery as it is.
                                                                                                            type: array
                                                                                                            items:
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                          dataPolicyList:
                                                                                                            description: Passed to BigQuery as it is.
                                                                                                            type: object
                                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                                          dataGovernanceTagsInfo:
                                                                                                            description: Passed to BigQuery as it is.
                                                                                                            type: object
                                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                                          categories:
                                                                                                            description: Passed to BigQuery as it is.
                                                                                                            type: object
                                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                                          fields:
                                                                                                            description: The fields of a STRUCT, in this same form.
                                                                                                            type: array
                                                                                                            items:
                                                                                                              type: object
                                                                                                              required:
                                                                                                                - name
                                                                                                                - type
                                                                                                              properties:
                                                                                                                name:
                                                                                                                  type: string
                                                                                                                  minLength: 1
                                                                                                                  maxLength: 300
                                                                                                                  description: The name of the column.
                                                                                                                type:
                                                                                                                  type: string
                                                                                                                  enum:
                                                                                                                    - STRING
                                                                                                                    - BYTES
                                                                                                                    - INT64
                                                                                                                    - INTEGER
                                                                                                                    - FLOAT64
                                                                                                                    - FLOAT
                                                                                                                    - NUMERIC
                                                                                                                    - BIGNUMERIC
                                                                                                                    - BOOL
                                                                                                                    - BOOLEAN
                                                                                                                    - TIMESTAMP
                                                                                                                    - DATE
                                                                                                                    - TIME
                                                                                                                    - DATETIME
                                                                                                                    - GEOGRAPHY
                                                                                                                    - JSON
                                                                                                                    - INTERVAL
                                                                                                                    - RANGE
                                                                                                                    - STRUCT
                                                                                                                    - RECORD
                                                                                                                  description: Its type.
                                                                                                                mode:
                                                                                                                  description: By default NULLABLE.
                                                                                                                  type: string
                                                                                                                  enum:
                                                                                                                    - NULLABLE
                                                                                                                    - REQUIRED
                                                                                                                    - REPEATED
                                                                                                                description:
                                                                                                                  description: Its description.
                                                                                                                  type: string
                                                                                                                  maxLength: 16384
                                                                                                                defaultValueExpression:
                                                                                                                  description: Its default, in SQL.
                                                                                                                  type: string
                                                                                                                  maxLength: 1024
                                                                                                                maxLength:
                                                                                                                  description: For STRING and BYTES.
                                                                                                                  minimum: 1
                                                                                                                  maxLength: 19
                                                                                                                  pattern: ^[0-9]+$
                                                                                                                  x-kubernetes-int-or-string: true
                                                                                                                precision:
                                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                                  minimum: 1
                                                                                                                  maximum: 76
                                                                                                                  maxLength: 19
                                                                                                                  pattern: ^[0-9]+$
                                                                                                                  x-kubernetes-int-or-string: true
                                                                                                                scale:
                                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                                  minimum: 0
                                                                                                                  maximum: 38
                                                                                                                  maxLength: 19
                                                                                                                  pattern: ^[0-9]+$
                                                                                                                  x-kubernetes-int-or-string: true
                                                                                                                roundingMode:
                                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                                  type: string
                                                                                                                  maxLength: 40
                                                                                                                timestampPrecision:
                                                                                                                  description: For TIMESTAMP.
                                                                                                                  minimum: 6
                                                                                                                  maximum: 12
                                                                                                                  maxLength: 19
                                                                                                                  pattern: ^[0-9]+$
                                                                                                                  x-kubernetes-int-or-string: true
                                                                                                                collation:
                                                                                                                  description: For STRING.
                                                                                                                  type: string
                                                                                                                  maxLength: 40
                                                                                                                rangeElementType:
                                                                                                                  description: For RANGE.
                                                                                                                  type: object
                                                                                                                  required:
                                                                                                                    - type
                                                                                                                  properties:
                                                                                                                    type:
                                                                                                                      type: string
                                                                                                                      enum:
                                                                                                                        - DATE
                                                                                                                        - DATETIME
                                                                                                                        - TIMESTAMP
                                                                                                                      description: The type of both ends.
                                                                                                                policyTags:
                                                                                                                  description: Who may read it.
                                                                                                                  type: object
                                                                                                                  properties:
                                                                                                                    names:
                                                                                                                      description: The name of one tag.
                                                                                                                      maxItems: 1
                                                                                                                      type: array
                                                                                                                      items:
                                                                                                                        type: string
                                                                                                                        maxLength: 1024
                                                                                                                generatedColumn:
                                                                                                                  description: Passed to BigQuery as it is.
                                                                                                                  type: object
                                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                                dataPolicies:
                                                                                                                  description: Passed to BigQuery as it is.
                                                                                                                  type: array
                                                                                                                  items:
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                dataPolicyList:
                                                                                                                  description: Passed to BigQuery as it is.
                                                                                                                  type: object
                                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                                dataGovernanceTagsInfo:
                                                                                                                  description: Passed to BigQuery as it is.
                                                                                                                  type: object
                                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                                categories:
                                                                                                                  description: Passed to BigQuery as it is.
                                                                                                                  type: object
                                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                                fields:
                                                                                                                  description: The fields of a STRUCT, in this same form.
                                                                                                                  type: array
                                                                                                                  items:
                                                                                                                    type: object
                                                                                                                    required:
                                                                                                                      - name
                                                                                                                      - type
                                                                                                                    properties:
                                                                                                                      name:
                                                                                                                        type: string
                                                                                                                        minLength: 1
                                                                                                                        maxLength: 300
                                                                                                                        description: The name of the column.
                                                                                                                      type:
                                                                                                                        type: string
                                                                                                                        enum:
                                                                                                                          - STRING
                                                                                                                          - BYTES
                                                                                                                          - INT64
                                                                                                                          - INTEGER
                                                                                                                          - FLOAT64
                                                                                                                          - FLOAT
                                                                                                                          - NUMERIC
                                                                                                                          - BIGNUMERIC
                                                                                                                          - BOOL
                                                                                                                          - BOOLEAN
                                                                                                                          - TIMESTAMP
                                                                                                                          - DATE
                                                                                                                          - TIME
                                                                                                                          - DATETIME
                                                                                                                          - GEOGRAPHY
                                                                                                                          - JSON
                                                                                                                          - INTERVAL
                                                                                                                          - RANGE
                                                                                                                          - STRUCT
                                                                                                                          - RECORD
                                                                                                                        description: Its type.
                                                                                                                      mode:
                                                                                                                        description: By default NULLABLE.
                                                                                                                        type: string
                                                                                                                        enum:
                                                                                                                          - NULLABLE
                                                                                                                          - REQUIRED
                                                                                                                          - REPEATED
                                                                                                                      description:
                                                                                                                        description: Its description.
                                                                                                                        type: string
                                                                                                                        maxLength: 16384
                                                                                                                      defaultValueExpression:
                                                                                                                        description: Its default, in SQL.
                                                                                                                        type: string
                                                                                                                        maxLength: 1024
                                                                                                                      maxLength:
                                                                                                                        description: For STRING and BYTES.
                                                                                                                        minimum: 1
                                                                                                                        maxLength: 19
                                                                                                                        pattern: ^[0-9]+$
                                                                                                                        x-kubernetes-int-or-string: true
                                                                                                                      precision:
                                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                                        minimum: 1
                                                                                                                        maximum: 76
                                                                                                                        maxLength: 19
                                                                                                                        pattern: ^[0-9]+$
                                                                                                                        x-kubernetes-int-or-string: true
                                                                                                                      scale:
                                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                                        minimum: 0
                                                                                                                        maximum: 38
                                                                                                                        maxLength: 19
                                                                                                                        pattern: ^[0-9]+$
                                                                                                                        x-kubernetes-int-or-string: true
                                                                                                                      roundingMode:
                                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                                        type: string
                                                                                                                        maxLength: 40
                                                                                                                      timestampPrecision:
                                                                                                                        description: For TIMESTAMP.
                                                                                                                        minimum: 6
                                                                                                                        maximum: 12
                                                                                                                        maxLength: 19
                                                                                                                        pattern: ^[0-9]+$
                                                                                                                        x-kubernetes-int-or-string: true
                                                                                                                      collation:
                                                                                                                        description: For STRING.
                                                                                                                        type: string
                                                                                                                        maxLength: 40
                                                                                                                      rangeElementType:
                                                                                                                        description: For RANGE.
                                                                                                                        type: object
                                                                                                                        required:
                                                                                                                          - type
                                                                                                                        properties:
                                                                                                                          type:
                                                                                                                            type: string
                                                                                                                            enum:
                                                                                                                              - DATE
                                                                                                                              - DATETIME
                                                                                                                              - TIMESTAMP
                                                                                                                            description: The type of both ends.
                                                                                                                      policyTags:
                                                                                                                        description: Who may read it.
                                                                                                                        type: object
                                                                                                                        properties:
                                                                                                                          names:
                                                                                                                            description: The name of one tag.
                                                                                                                            maxItems: 1
                                                                                                                            type: array
                                                                                                                            items:
                                                                                                                              type: string
                                                                                                                              maxLength: 1024
                                                                                                                      generatedColumn:
                                                                                                                        description: Passed to BigQuery as it is.
                                                                                                                        type: object
                                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                                      dataPolicies:
                                                                                                                        description: Passed to BigQuery as it is.
                                                                                                                        type: array
                                                                                                                        items:
                                                                                                                          type: object
                                                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                                                      dataPolicyList:
                                                                                                                        description: Passed to BigQuery as it is.
                                                                                                                        type: object
                                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                                      dataGovernanceTagsInfo:
                                                                                                                        description: Passed to BigQuery as it is.
                                                                                                                        type: object
                                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                                      categories:
                                                                                                                        description: Passed to BigQuery as it is.
                                                                                                                        type: object
                                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                                      fields:
                                                                                                                        description: The fields of a STRUCT, in this same form.
                                                                                                                        type: array
                                                                                                                        items:
                                                                                                                          type: object
                                                                                                                          required:
                                                                                                                            - name
                                                                                                                            - type
                                                                                                                          properties:
                                                                                                                            name:
                                                                                                                              type: string
                                                                                                                              minLength: 1
                                                                                                                              maxLength: 300
                                                                                                                              description: The name of the column.
                                                                                                                            type:
                                                                                                                              type: string
                                                                                                                              enum:
                                                                                                                                - STRING
                                                                                                                                - BYTES
                                                                                                                                - INT64
                                                                                                                                - INTEGER
                                                                                                                                - FLOAT64
                                                                                                                                - FLOAT
                                                                                                                                - NUMERIC
                                                                                                                                - BIGNUMERIC
                                                                                                                                - BOOL
                                                                                                                                - BOOLEAN
                                                                                                                                - TIMESTAMP
                                                                                                                                - DATE
                                                                                                                                - TIME
                                                                                                                                - DATETIME
                                                                                                                                - GEOGRAPHY
                                                                                                                                - JSON
                                                                                                                                - INTERVAL
                                                                                                                                - RANGE
                                                                                                                                - STRUCT
                                                                                                                                - RECORD
                                                                                                                              description: Its type.
                                                                                                                            mode:
                                                                                                                              description: By default NULLABLE.
                                                                                                                              type: string
                                                                                                                              enum:
                                                                                                                                - NULLABLE
                                                                                                                                - REQUIRED
                                                                                                                                - REPEATED
                                                                                                                            description:
                                                                                                                              description: Its description.
                                                                                                                              type: string
                                                                                                                              maxLength: 16384
                                                                                                                            defaultValueExpression:
                                                                                                                              description: Its default, in SQL.
                                                                                                                              type: string
                                                                                                                              maxLength: 1024
                                                                                                                            maxLength:
                                                                                                                              description: For STRING and BYTES.
                                                                                                                              minimum: 1
                                                                                                                              maxLength: 19
                                                                                                                              pattern: ^[0-9]+$
                                                                                                                              x-kubernetes-int-or-string: true
                                                                                                                            precision:
                                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                                              minimum: 1
                                                                                                                              maximum: 76
                                                                                                                              maxLength: 19
                                                                                                                              pattern: ^[0-9]+$
                                                                                                                              x-kubernetes-int-or-string: true
                                                                                                                            scale:
                                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                                              minimum: 0
                                                                                                                              maximum: 38
                                                                                                                              maxLength: 19
                                                                                                                              pattern: ^[0-9]+$
                                                                                                                              x-kubernetes-int-or-string: true
                                                                                                                            roundingMode:
                                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                                              type: string
                                                                                                                              maxLength: 40
                                                                                                                            timestampPrecision:
                                                                                                                              description: For TIMESTAMP.
                                                                                                                              minimum: 6
                                                                                                                              maximum: 12
                                                                                                                              maxLength: 19
                                                                                                                              pattern: ^[0-9]+$
                                                                                                                              x-kubernetes-int-or-string: true
                                                                                                                            collation:
                                                                                                                              description: For STRING.
                                                                                                                              type: string
                                                                                                                              maxLength: 40
                                                                                                                            rangeElementType:
                                                                                                                              description: For RANGE.
                                                                                                                              type: object
                                                                                                                              required:
                                                                                                                                - type
                                                                                                                              properties:
                                                                                                                                type:
                                                                                                                                  type: string
                                                                                                                                  enum:
                                                                                                                                    - DATE
                                                                                                                                    - DATETIME
                                                                                                                                    - TIMESTAMP
                                                                                                                                  description: The type of both ends.
                                                                                                                            policyTags:
                                                                                                                              description: Who may read it.
                                                                                                                              type: object
                                                                                                                              properties:
                                                                                                                                names:
                                                                                                                                  description: The name of one tag.
                                                                                                                                  maxItems: 1
                                                                                                                                  type: array
                                                                                                                                  items:
                                                                                                                                    type: string
                                                                                                                                    maxLength: 1024
                                                                                                                            generatedColumn:
                                                                                                                              description: Passed to BigQuery as it is.
                                                                                                                              type: object
                                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                                            dataPolicies:
                                                                                                                              description: Passed to BigQuery as it is.
                                                                                                                              type: array
                                                                                                                              items:
                                                                                                                                type: object
                                                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                                                            dataPolicyList:
                                                                                                                              description: Passed to BigQuery as it is.
                                                                                                                              type: object
                                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                                            dataGovernanceTagsInfo:
                                                                                                                              description: Passed to BigQuery as it is.
                                                                                                                              type: object
                                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                                            categories:
                                                                                                                              description: Passed to BigQuery as it is.
                                                                                                                              type: object
                                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                  evolve:
                                    type: object
                                    description: Adds a column for each new field of the messages. What no such column can hold exactly goes to rows.extraColumn, by default sluice_extra.
                                    properties:
                                      maxDepth:
                                        default: 5
                                        description: The most levels of STRUCT. An object below them becomes JSON.
                                        type: integer
                                        minimum: 0
                                        maximum: 14
                                      maxColumns:
                                        default: 1000
                                        description: No column is added to a table that has this many, nested ones and metadata included. Further fields go to the extra column.
                                        type: integer
                                        minimum: 1
                                        maximum: 10000
                                  timePartitioning:
                                    description: Partitions by time. With evolve, a new table is by default partitioned by iggy_timestamp.
                                    type: object
                                    properties:
                                      type:
                                        default: DAY
                                        description: The span of one partition.
                                        type: string
                                        enum:
                                          - HOUR
                                          - DAY
                                          - MONTH
                                          - YEAR
                                      field:
                                        description: A DATE, DATETIME or TIMESTAMP column. By default the time of ingestion.
                                        type: string
                                        minLength: 1
                                        maxLength: 300
                                      expiration:
                                        description: The age at which BigQuery deletes a partition, such as 90d. On a table that exists, Sluice only lengthens it.
                                        type: string
                                        pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                                  rangePartitioning:
                                    description: Partitions by ranges of an integer.
                                    type: object
                                    required:
                                      - field
                                      - start
                                      - end
                                      - interval
                                    properties:
                                      field:
                                        type: string
                                        minLength: 1
                                        maxLength: 300
                                        description: An INT64 column.
                                      start:
                                        type: integer
                                        description: The lowest value of the first partition.
                                      end:
                                        type: integer
                                        description: The first value past the last partition.
                                      interval:
                                        type: integer
                                        minimum: 1
                                        description: The width of one partition.
                                  requirePartitionFilter:
                                    description: Whether each query must filter on the partition column.
                                    type: boolean
                                  clustering:
                                    description: The clustering columns, in order.
                                    minItems: 1
                                    maxItems: 4
                                    type: array
                                    items:
                                      type: string
                                      minLength: 1
                                      maxLength: 300
                                  description:
                                    description: The table's description.
                                    type: string
                                    maxLength: 16384
                                  labels:
                                    description: Labels for the table, in lower case. The table's other labels stay.
                                    type: object
                                    maxProperties: 64
                                    additionalProperties:
                                      type: string
                                      maxLength: 63
                    changes:
                      type: object
                      required:
                        - format
                      description: Each message inserts, replaces or deletes a row, by its primary key.
                      x-kubernetes-validations:
                        - rule: "!has(self.positionResets) || (self.format == 'debezium' && !has(self.sequenceFrom))"
                          message: "positionResets is for Debezium's own positions: it needs format: debezium, and no sequenceFrom"
                      properties:
                        format:
                          type: string
                          enum:
                            - debezium
                            - iggyPostgres
                            - upsert
                          description: Debezium's events, those of Iggy's Postgres source, or whole rows.
                        key:
                          description: The columns of the primary key. It may be left out where the table has one.
                          minItems: 1
                          maxItems: 16
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 300
                        sequenceFrom:
                          description: A number or a time in each message that rises with each change of a row. By default Debezium's source position, or else the order of arrival in Iggy.
                          type: string
                          maxLength: 1024
                          pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                        positionResets:
                          description: Times at which Debezium's source position began again, as after a failover. Changes from such a time on beat all earlier ones. Never remove one.
                          maxItems: 100
                          type: array
                          items:
                            type: string
                            maxLength: 40
                            pattern: ^\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)$
                            x-kubernetes-validations:
                              - rule: "!self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                                message: the time must exist, and be in 1970 or later
                        deletes:
                          default: remove
                          description: remove deletes the row; mark keeps it, and sets deletedColumn to true.
                          type: string
                          enum:
                            - remove
                            - mark
                        deletedColumn:
                          default: sluice_deleted
                          description: "Under deletes: mark, the BOOL column."
                          type: string
                          minLength: 1
                          maxLength: 300
                        trustNulls:
                          default: false
                          description: Trusts a null, or a blank in an old key, that could also stand for a value which PostgreSQL left out of the change.
                          type: boolean
                        decimalStrings:
                          default: false
                          description: Says that Debezium runs with decimal.handling.mode=string, so that text such as 1234 in an event without a schema is not base64.
                          type: boolean
                    schema:
                      description: With it, a missing table is created and new nullable columns are added. Nothing is ever dropped or retyped. It applies to every table whose route has no schema.
                      type: object
                      x-kubernetes-validations:
                        - rule: "!(has(self.timePartitioning) && has(self.rangePartitioning))"
                          message: a table has either timePartitioning or rangePartitioning
                        - rule: has(self.fields) || has(self.evolve)
                          message: "set fields, evolve: {} or both"
                      properties:
                        fields:
                          description: The columns, in the form that bq show --schema prints.
                          minItems: 1
                          type: array
                          items:
                            type: object
                            required:
                              - name
                              - type
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 300
                                description: The name of the column.
                              type:
                                type: string
                                enum:
                                  - STRING
                                  - BYTES
                                  - INT64
                                  - INTEGER
                                  - FLOAT64
                                  - FLOAT
                                  - NUMERIC
                                  - BIGNUMERIC
                                  - BOOL
                                  - BOOLEAN
                                  - TIMESTAMP
                                  - DATE
                                  - TIME
                                  - DATETIME
                                  - GEOGRAPHY
                                  - JSON
                                  - INTERVAL
                                  - RANGE
                                  - STRUCT
                                  - RECORD
                                description: Its type.
                              mode:
                                description: By default NULLABLE.
                                type: string
                                enum:
                                  - NULLABLE
                                  - REQUIRED
                                  - REPEATED
                              description:
                                description: Its description.
                                type: string
                                maxLength: 16384
                              defaultValueExpression:
                                description: Its default, in SQL.
                                type: string
                                maxLength: 1024
                              maxLength:
                                description: For STRING and BYTES.
                                minimum: 1
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              precision:
                                description: For NUMERIC and BIGNUMERIC.
                                minimum: 1
                                maximum: 76
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              scale:
                                description: For NUMERIC and BIGNUMERIC.
                                minimum: 0
                                maximum: 38
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              roundingMode:
                                description: For NUMERIC and BIGNUMERIC.
                                type: string
                                maxLength: 40
                              timestampPrecision:
                                description: For TIMESTAMP.
                                minimum: 6
                                maximum: 12
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              collation:
                                description: For STRING.
                                type: string
                                maxLength: 40
                              rangeElementType:
                                description: For RANGE.
                                type: object
                                required:
                                  - type
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - DATE
                                      - DATETIME
                                      - TIMESTAMP
                                    description: The type of both ends.
                              policyTags:
                                description: Who may read it.
                                type: object
                                properties:
                                  names:
                                    description: The name of one tag.
                                    maxItems: 1
                                    type: array
                                    items:
                                      type: string
                                      maxLength: 1024
                              generatedColumn:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              dataPolicies:
                                description: Passed to BigQuery as it is.
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              dataPolicyList:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              dataGovernanceTagsInfo:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              categories:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              fields:
                                description: The fields of a STRUCT, in this same form.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                    - type
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                      maxLength: 300
                                      description: The name of the column.
                                    type:
                                      type: string
                                      enum:
                                        - STRING
                                        - BYTES
                                        - INT64
                                        - INTEGER
                                        - FLOAT64
                                        - FLOAT
                                        - NUMERIC
                                        - BIGNUMERIC
                                        - BOOL
                                        - BOOLEAN
                                        - TIMESTAMP
                                        - DATE
                                        - TIME
                                        - DATETIME
                                        - GEOGRAPHY
                                        - JSON
                                        - INTERVAL
                                        - RANGE
                                        - STRUCT
                                        - RECORD
                                      description: Its type.
                                    mode:
                                      description: By default NULLABLE.
                                      type: string
                                      enum:
                                        - NULLABLE
                                        - REQUIRED
                                        - REPEATED
                                    description:
                                      description: Its description.
                                      type: string
                                      maxLength: 16384
                                    defaultValueExpression:
                                      description: Its default, in SQL.
                                      type: string
                                      maxLength: 1024
                                    maxLength:
                                      description: For STRING and BYTES.
                                      minimum: 1
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    precision:
                                      description: For NUMERIC and BIGNUMERIC.
                                      minimum: 1
                                      maximum: 76
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    scale:
                                      description: For NUMERIC and BIGNUMERIC.
                                      minimum: 0
                                      maximum: 38
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    roundingMode:
                                      description: For NUMERIC and BIGNUMERIC.
                                      type: string
                                      maxLength: 40
                                    timestampPrecision:
                                      description: For TIMESTAMP.
                                      minimum: 6
                                      maximum: 12
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    collation:
                                      description: For STRING.
                                      type: string
                                      maxLength: 40
                                    rangeElementType:
                                      description: For RANGE.
                                      type: object
                                      required:
                                        - type
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - DATE
                                            - DATETIME
                                            - TIMESTAMP
                                          description: The type of both ends.
                                    policyTags:
                                      description: Who may read it.
                                      type: object
                                      properties:
                                        names:
                                          description: The name of one tag.
                                          maxItems: 1
                                          type: array
                                          items:
                                            type: string
                                            maxLength: 1024
                                    generatedColumn:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    dataPolicies:
                                      description: Passed to BigQuery as it is.
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    dataPolicyList:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    dataGovernanceTagsInfo:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    categories:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    fields:
                                      description: The fields of a STRUCT, in this same form.
                                      type: array
                                      items:
                                        type: object
                                        required:
                                          - name
                                          - type
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 300
                                            description: The name of the column.
                                          type:
                                            type: string
                                            enum:
                                              - STRING
                                              - BYTES
                                              - INT64
                                              - INTEGER
                                              - FLOAT64
                                              - FLOAT
                                              - NUMERIC
                                              - BIGNUMERIC
                                              - BOOL
                                              - BOOLEAN
                                              - TIMESTAMP
                                              - DATE
                                              - TIME
                                              - DATETIME
                                              - GEOGRAPHY
                                              - JSON
                                              - INTERVAL
                                              - RANGE
                                              - STRUCT
                                              - RECORD
                                            description: Its type.
                                          mode:
                                            description: By default NULLABLE.
                                            type: string
                                            enum:
                                              - NULLABLE
                                              - REQUIRED
                                              - REPEATED
                                          description:
                                            description: Its description.
                                            type: string
                                            maxLength: 16384
                                          defaultValueExpression:
                                            description: Its default, in SQL.
                                            type: string
                                            maxLength: 1024
                                          maxLength:
                                            description: For STRING and BYTES.
                                            minimum: 1
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          precision:
                                            description: For NUMERIC and BIGNUMERIC.
                                            minimum: 1
                                            maximum: 76
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          scale:
                                            description: For NUMERIC and BIGNUMERIC.
                                            minimum: 0
                                            maximum: 38
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          roundingMode:
                                            description: For NUMERIC and BIGNUMERIC.
                                            type: string
                                            maxLength: 40
                                          timestampPrecision:
                                            description: For TIMESTAMP.
                                            minimum: 6
                                            maximum: 12
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          collation:
                                            description: For STRING.
                                            type: string
                                            maxLength: 40
                                          rangeElementType:
                                            description: For RANGE.
                                            type: object
                                            required:
                                              - type
                                            properties:
                                              type:
                                                type: string
                                                enum:
                                                  - DATE
                                                  - DATETIME
                                                  - TIMESTAMP
                                                description: The type of both ends.
                                          policyTags:
                                            description: Who may read it.
                                            type: object
                                            properties:
                                              names:
                                                description: The name of one tag.
                                                maxItems: 1
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 1024
                                          generatedColumn:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          dataPolicies:
                                            description: Passed to BigQuery as it is.
                                            type: array
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                          dataPolicyList:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          dataGovernanceTagsInfo:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          categories:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          fields:
                                            description: The fields of a STRUCT, in this same form.
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - type
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 300
                                                  description: The name of the column.
                                                type:
                                                  type: string
                                                  enum:
                                                    - STRING
                                                    - BYTES
                                                    - INT64
                                                    - INTEGER
                                                    - FLOAT64
                                                    - FLOAT
                                                    - NUMERIC
                                                    - BIGNUMERIC
                                                    - BOOL
                                                    - BOOLEAN
                                                    - TIMESTAMP
                                                    - DATE
                                                    - TIME
                                                    - DATETIME
                                                    - GEOGRAPHY
                                                    - JSON
                                                    - INTERVAL
                                                    - RANGE
                                                    - STRUCT
                                                    - RECORD
                                                  description: Its type.
                                                mode:
                                                  description: By default NULLABLE.
                                                  type: string
                                                  enum:
                                                    - NULLABLE
                                                    - REQUIRED
                                                    - REPEATED
                                                description:
                                                  description: Its description.
                                                  type: string
                                                  maxLength: 16384
                                                defaultValueExpression:
                                                  description: Its default, in SQL.
                                                  type: string
                                                  maxLength: 1024
                                                maxLength:
                                                  description: For STRING and BYTES.
                                                  minimum: 1
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                precision:
                                                  description: For NUMERIC and BIGNUMERIC.
                                                  minimum: 1
                                                  maximum: 76
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                scale:
                                                  description: For NUMERIC and BIGNUMERIC.
                                                  minimum: 0
                                                  maximum: 38
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                roundingMode:
                                                  description: For NUMERIC and BIGNUMERIC.
                                                  type: string
                                                  maxLength: 40
                                                timestampPrecision:
                                                  description: For TIMESTAMP.
                                                  minimum: 6
                                                  maximum: 12
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                collation:
                                                  description: For STRING.
                                                  type: string
                                                  maxLength: 40
                                                rangeElementType:
                                                  description: For RANGE.
                                                  type: object
                                                  required:
                                                    - type
                                                  properties:
                                                    type:
                                                      type: string
                                                      enum:
                                                        - DATE
                                                        - DATETIME
                                                        - TIMESTAMP
                                                      description: The type of both ends.
                                                policyTags:
                                                  description: Who may read it.
                                                  type: object
                                                  properties:
                                                    names:
                                                      description: The name of one tag.
                                                      maxItems: 1
                                                      type: array
                                                      items:
                                                        type: string
                                                        maxLength: 1024
                                                generatedColumn:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                dataPolicies:
                                                  description: Passed to BigQuery as it is.
                                                  type: array
                                                  items:
                                                    type: object
                                                    x-kubernetes-preserve-unknown-fields: true
                                                dataPolicyList:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                dataGovernanceTagsInfo:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                categories:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                fields:
                                                  description: The fields of a STRUCT, in this same form.
                                                  type: array
                                                  items:
                                                    type: object
                                                    required:
                                                      - name
                                                      - type
                                                    properties:
                                                      name:
                                                        type: string
                                                        minLength: 1
                                                        maxLength: 300
                                                        description: The name of the column.
                                                      type:
                                                        type: string
                                                        enum:
                                                          - STRING
                                                          - BYTES
                                                          - INT64
                                                          - INTEGER
                                                          - FLOAT64
                                                          - FLOAT
                                                          - NUMERIC
                                                          - BIGNUMERIC
                                                          - BOOL
                                                          - BOOLEAN
                                                          - TIMESTAMP
                                                          - DATE
                                                          - TIME
                                                          - DATETIME
                                                          - GEOGRAPHY
                                                          - JSON
                                                          - INTERVAL
                                                          - RANGE
                                                          - STRUCT
                                                          - RECORD
                                                        description: Its type.
                                                      mode:
                                                        description: By default NULLABLE.
                                                        type: string
                                                        enum:
                                                          - NULLABLE
                                                          - REQUIRED
                                                          - REPEATED
                                                      description:
                                                        description: Its description.
                                                        type: string
                                                        maxLength: 16384
                                                      defaultValueExpression:
                                                        description: Its default, in SQL.
                                                        type: string
                                                        maxLength: 1024
                                                      maxLength:
                                                        description: For STRING and BYTES.
                                                        minimum: 1
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      precision:
                                                        description: For NUMERIC and BIGNUMERIC.
                                                        minimum: 1
                                                        maximum: 76
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      scale:
                                                        description: For NUMERIC and BIGNUMERIC.
                                                        minimum: 0
                                                        maximum: 38
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      roundingMode:
                                                        description: For NUMERIC and BIGNUMERIC.
                                                        type: string
                                                        maxLength: 40
                                                      timestampPrecision:
                                                        description: For TIMESTAMP.
                                                        minimum: 6
                                                        maximum: 12
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      collation:
                                                        description: For STRING.
                                                        type: string
                                                        maxLength: 40
                                                      rangeElementType:
                                                        description: For RANGE.
                                                        type: object
                                                        required:
                                                          - type
                                                        properties:
                                                          type:
                                                            type: string
                                                            enum:
                                                              - DATE
                                                              - DATETIME
                                                              - TIMESTAMP
                                                            description: The type of both ends.
                                                      policyTags:
                                                        description: Who may read it.
                                                        type: object
                                                        properties:
                                                          names:
                                                            description: The name of one tag.
                                                            maxItems: 1
                                                            type: array
                                                            items:
                                                              type: string
                                                              maxLength: 1024
                                                      generatedColumn:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      dataPolicies:
                                                        description: Passed to BigQuery as it is.
                                                        type: array
                                                        items:
                                                          type: object
                                                          x-kubernetes-preserve-unknown-fields: true
                                                      dataPolicyList:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      dataGovernanceTagsInfo:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      categories:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      fields:
                                                        description: The fields of a STRUCT, in this same form.
                                                        type: array
                                                        items:
                                                          type: object
                                                          required:
                                                            - name
                                                            - type
                                                          properties:
                                                            name:
                                                              type: string
                                                              minLength: 1
                                                              maxLength: 300
                                                              description: The name of the column.
                                                            type:
                                                              type: string
                                                              enum:
                                                                - STRING
                                                                - BYTES
                                                                - INT64
                                                                - INTEGER
                                                                - FLOAT64
                                                                - FLOAT
                                                                - NUMERIC
                                                                - BIGNUMERIC
                                                                - BOOL
                                                                - BOOLEAN
                                                                - TIMESTAMP
                                                                - DATE
                                                                - TIME
                                                                - DATETIME
                                                                - GEOGRAPHY
                                                                - JSON
                                                                - INTERVAL
                                                                - RANGE
                                                                - STRUCT
                                                                - RECORD
                                                              description: Its type.
                                                            mode:
                                                              description: By default NULLABLE.
                                                              type: string
                                                              enum:
                                                                - NULLABLE
                                                                - REQUIRED
                                                                - REPEATED
                                                            description:
                                                              description: Its description.
                                                              type: string
                                                              maxLength: 16384
                                                            defaultValueExpression:
                                                              description: Its default, in SQL.
                                                              type: string
                                                              maxLength: 1024
                                                            maxLength:
                                                              description: For STRING and BYTES.
                                                              minimum: 1
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            precision:
                                                              description: For NUMERIC and BIGNUMERIC.
                                                              minimum: 1
                                                              maximum: 76
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            scale:
                                                              description: For NUMERIC and BIGNUMERIC.
                                                              minimum: 0
                                                              maximum: 38
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            roundingMode:
                                                              description: For NUMERIC and BIGNUMERIC.
                                                              type: string
                                                              maxLength: 40
                                                            timestampPrecision:
                                                              description: For TIMESTAMP.
                                                              minimum: 6
                                                              maximum: 12
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            collation:
                                                              description: For STRING.
                                                              type: string
                                                              maxLength: 40
                                                            rangeElementType:
                                                              description: For RANGE.
                                                              type: object
                                                              required:
                                                                - type
                                                              properties:
                                                                type:
                                                                  type: string
                                                                  enum:
                                                                    - DATE
                                                                    - DATETIME
                                                                    - TIMESTAMP
                                                                  description: The type of both ends.
                                                            policyTags:
                                                              description: Who may read it.
                                                              type: object
                                                              properties:
                                                                names:
                                                                  description: The name of one tag.
                                                                  maxItems: 1
                                                                  type: array
                                                                  items:
                                                                    type: string
                                                                    maxLength: 1024
                                                            generatedColumn:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            dataPolicies:
                                                              description: Passed to BigQuery as it is.
                                                              type: array
                                                              items:
                                                                type: object
                                                                x-kubernetes-preserve-unknown-fields: true
                                                            dataPolicyList:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            dataGovernanceTagsInfo:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            categories:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            fields:
                                                              description: The fields of a STRUCT, in this same form.
                                                              type: array
                                                              items:
                                                                type: object
                                                                required:
                                                                  - name
                                                                  - type
                                                                properties:
                                                                  name:
                                                                    type: string
                                                                    minLength: 1
                                                                    maxLength: 300
                                                                    description: The name of the column.
                                                                  type:
                                                                    type: string
                                                                    enum:
                                                                      - STRING
                                                                      - BYTES
                                                                      - INT64
                                                                      - INTEGER
                                                                      - FLOAT64
                                                                      - FLOAT
                                                                      - NUMERIC
                                                                      - BIGNUMERIC
                                                                      - BOOL
                                                                      - BOOLEAN
                                                                      - TIMESTAMP
                                                                      - DATE
                                                                      - TIME
                                                                      - DATETIME
                                                                      - GEOGRAPHY
                                                                      - JSON
                                                                      - INTERVAL
                                                                      - RANGE
                                                                      - STRUCT
                                                                      - RECORD
                                                                    description: Its type.
                                                                  mode:
                                                                    description: By default NULLABLE.
                                                                    type: string
                                                                    enum:
                                                                      - NULLABLE
                                                                      - REQUIRED
                                                                      - REPEATED
                                                                  description:
                                                                    description: Its description.
                                                                    type: string
                                                                    maxLength: 16384
                                                                  defaultValueExpression:
                                                                    description: Its default, in SQL.
                                                                    type: string
                                                                    maxLength: 1024
                                                                  maxLength:
                                                                    description: For STRING and BYTES.
                                                                    minimum: 1
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  precision:
                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                    minimum: 1
                                                                    maximum: 76
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  scale:
                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                    minimum: 0
                                                                    maximum: 38
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  roundingMode:
                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                    type: string
                                                                    maxLength: 40
                                                                  timestampPrecision:
                                                                    description: For TIMESTAMP.
                                                                    minimum: 6
                                                                    maximum: 12
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  collation:
                                                                    description: For STRING.
                                                                    type: string
                                                                    maxLength: 40
                                                                  rangeElementType:
                                                                    description: For RANGE.
                                                                    type: object
                                                                    required:
                                                                      - type
                                                                    properties:
                                                                      type:
                                                                        type: string
                                                                        enum:
                                                                          - DATE
                                                                          - DATETIME
                                                                          - TIMESTAMP
                                                                        description: The type of both ends.
                                                                  policyTags:
                                                                    description: Who may read it.
                                                                    type: object
                                                                    properties:
                                                                      names:
                                                                        description: The name of one tag.
                                                                        maxItems: 1
                                                                        type: array
                                                                        items:
                                                                          type: string
                                                                          maxLength: 1024
                                                                  generatedColumn:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  dataPolicies:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: array
                                                                    items:
                                                                      type: object
                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                  dataPolicyList:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  dataGovernanceTagsInfo:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  categories:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  fields:
                                                                    description: The fields of a STRUCT, in this same form.
                                                                    type: array
                                                                    items:
                                                                      type: object
                                                                      required:
                                                                        - name
                                                                        - type
                                                                      properties:
                                                                        name:
                                                                          type: string
                                                                          minLength: 1
                                                                          maxLength: 300
                                                                          description: The name of the column.
                                                                        type:
                                                                          type: string
                                                                          enum:
                                                                            - STRING
                                                                            - BYTES
                                                                            - INT64
                                                                            - INTEGER
                                                                            - FLOAT64
                                                                            - FLOAT
                                                                            - NUMERIC
                                                                            - BIGNUMERIC
                                                                            - BOOL
                                                                            - BOOLEAN
                                                                            - TIMESTAMP
                                                                            - DATE
                                                                            - TIME
                                                                            - DATETIME
                                                                            - GEOGRAPHY
                                                                            - JSON
                                                                            - INTERVAL
                                                                            - RANGE
                                                                            - STRUCT
                                                                            - RECORD
                                                                          description: Its type.
                                                                        mode:
                                                                          description: By default NULLABLE.
                                                                          type: string
                                                                          enum:
                                                                            - NULLABLE
                                                                            - REQUIRED
                                                                            - REPEATED
                                                                        description:
                                                                          description: Its description.
                                                                          type: string
                                                                          maxLength: 16384
                                                                        defaultValueExpression:
                                                                          description: Its default, in SQL.
                                                                          type: string
                                                                          maxLength: 1024
                                                                        maxLength:
                                                                          description: For STRING and BYTES.
                                                                          minimum: 1
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        precision:
                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                          minimum: 1
                                                                          maximum: 76
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        scale:
                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                          minimum: 0
                                                                          maximum: 38
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        roundingMode:
                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                          type: string
                                                                          maxLength: 40
                                                                        timestampPrecision:
                                                                          description: For TIMESTAMP.
                                                                          minimum: 6
                                                                          maximum: 12
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        collation:
                                                                          description: For STRING.
                                                                          type: string
                                                                          maxLength: 40
                                                                        rangeElementType:
                                                                          description: For RANGE.
                                                                          type: object
                                                                          required:
                                                                            - type
                                                                          properties:
                                                                            type:
                                                                              type: string
                                                                              enum:
                                                                                - DATE
                                                                                - DATETIME
                                                                                - TIMESTAMP
                                                                              description: The type of both ends.
                                                                        policyTags:
                                                                          description: Who may read it.
                                                                          type: object
                                                                          properties:
                                                                            names:
                                                                              description: The name of one tag.
                                                                              maxItems: 1
                                                                              type: array
                                                                              items:
                                                                                type: string
                                                                                maxLength: 1024
                                                                        generatedColumn:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        dataPolicies:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: array
                                                                          items:
                                                                            type: object
                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                        dataPolicyList:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        dataGovernanceTagsInfo:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        categories:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        fields:
                                                                          description: The fields of a STRUCT, in this same form.
                                                                          type: array
                                                                          items:
                                                                            type: object
                                                                            required:
                                                                              - name
                                                                              - type
                                                                            properties:
                                                                              name:
                                                                                type: string
                                                                                minLength: 1
                                                                                maxLength: 300
                                                                                description: The name of the column.
                                                                              type:
                                                                                type: string
                                                                                enum:
                                                                                  - STRING
                                                                                  - BYTES
                                                                                  - INT64
                                                                                  - INTEGER
                                                                                  - FLOAT64
                                                                                  - FLOAT
                                                                                  - NUMERIC
                                                                                  - BIGNUMERIC
                                                                                  - BOOL
                                                                                  - BOOLEAN
                                                                                  - TIMESTAMP
                                                                                  - DATE
                                                                                  - TIME
                                                                                  - DATETIME
                                                                                  - GEOGRAPHY
                                                                                  - JSON
                                                                                  - INTERVAL
                                                                                  - RANGE
                                                                                  - STRUCT
                                                                                  - RECORD
                                                                                description: Its type.
                                                                              mode:
                                                                                description: By default NULLABLE.
                                                                                type: string
                                                                                enum:
                                                                                  - NULLABLE
                                                                                  - REQUIRED
                                                                                  - REPEATED
                                                                              description:
                                                                                description: Its description.
                                                                                type: string
                                                                                maxLength: 16384
                                                                              defaultValueExpression:
                                                                                description: Its default, in SQL.
                                                                                type: string
                                                                                maxLength: 1024
                                                                              maxLength:
                                                                                description: For STRING and BYTES.
                                                                                minimum: 1
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              precision:
                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                minimum: 1
                                                                                maximum: 76
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              scale:
                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                minimum: 0
                                                                                maximum: 38
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              roundingMode:
                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                type: string
                                                                                maxLength: 40
                                                                              timestampPrecision:
                                                                                description: For TIMESTAMP.
                                                                                minimum: 6
                                                                                maximum: 12
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              collation:
                                                                                description: For STRING.
                                                                                type: string
                                                                                maxLength: 40
                                                                              rangeElementType:
                                                                                description: For RANGE.
                                                                                type: object
                                                                                required:
                                                                                  - type
                                                                                properties:
                                                                                  type:
                                                                                    type: string
                                                                                    enum:
                                                                                      - DATE
                                                                                      - DATETIME
                                                                                      - TIMESTAMP
                                                                                    description: The type of both ends.
                                                                              policyTags:
                                                                                description: Who may read it.
                                                                                type: object
                                                                                properties:
                                                                                  names:
                                                                                    description: The name of one tag.
                                                                                    maxItems: 1
                                                                                    type: array
                                                                                    items:
                                                                                      type: string
                                                                                      maxLength: 1024
                                                                              generatedColumn:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              dataPolicies:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: array
                                                                                items:
                                                                                  type: object
                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                              dataPolicyList:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              dataGovernanceTagsInfo:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              categories:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              fields:
                                                                                description: The fields of a STRUCT, in this same form.
                                                                                type: array
                                                                                items:
                                                                                  type: object
                                                                                  required:
                                                                                    - name
                                                                                    - type
                                                                                  properties:
                                                                                    name:
                                                                                      type: string
                                                                                      minLength: 1
                                                                                      maxLength: 300
                                                                                      description: The name of the column.
                                                                                    type:
                                                                                      type: string
                                                                                      enum:
                                                                                        - STRING
                                                                                        - BYTES
                                                                                        - INT64
                                                                                        - INTEGER
                                                                                        - FLOAT64
                                                                                        - FLOAT
                                                                                        - NUMERIC
                                                                                        - BIGNUMERIC
                                                                                        - BOOL
                                                                                        - BOOLEAN
                                                                                        - TIMESTAMP
                                                                                        - DATE
                                                                                        - TIME
                                                                                        - DATETIME
                                                                                        - GEOGRAPHY
                                                                                        - JSON
                                                                                        - INTERVAL
                                                                                        - RANGE
                                                                                        - STRUCT
                                                                                        - RECORD
                                                                                      description: Its type.
                                                                                    mode:
                                                                                      description: By default NULLABLE.
                                                                                      type: string
                                                                                      enum:
                                                                                        - NULLABLE
                                                                                        - REQUIRED
                                                                                        - REPEATED
                                                                                    description:
                                                                                      description: Its description.
                                                                                      type: string
                                                                                      maxLength: 16384
                                                                                    defaultValueExpression:
                                                                                      description: Its default, in SQL.
                                                                                      type: string
                                                                                      maxLength: 1024
                                                                                    maxLength:
                                                                                      description: For STRING and BYTES.
                                                                                      minimum: 1
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    precision:
                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                      minimum: 1
                                                                                      maximum: 76
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    scale:
                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                      minimum: 0
                                                                                      maximum: 38
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    roundingMode:
                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                      type: string
                                                                                      maxLength: 40
                                                                                    timestampPrecision:
                                                                                      description: For TIMESTAMP.
                                                                                      minimum: 6
                                                                                      maximum: 12
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    collation:
                                                                                      description: For STRING.
                                                                                      type: string
                                                                                      maxLength: 40
                                                                                    rangeElementType:
                                                                                      description: For RANGE.
                                                                                      type: object
                                                                                      required:
                                                                                        - type
                                                                                      properties:
                                                                                        type:
                                                                                          type: string
                                                                                          enum:
                                                                                            - DATE
                                                                                            - DATETIME
                                                                                            - TIMESTAMP
                                                                                          description: The type of both ends.
                                                                                    policyTags:
                                                                                      description: Who may read it.
                                                                                      type: object
                                                                                      properties:
                                                                                        names:
                                                                                          description: The name of one tag.
                                                                                          maxItems: 1
                                                                                          type: array
                                                                                          items:
                                                                                            type: string
                                                                                            maxLength: 1024
                                                                                    generatedColumn:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    dataPolicies:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: array
                                                                                      items:
                                                                                        type: object
                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                    dataPolicyList:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    dataGovernanceTagsInfo:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    categories:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    fields:
                                                                                      description: The fields of a STRUCT, in this same form.
                                                                                      type: array
                                                                                      items:
                                                                                        type: object
                                                                                        required:
                                                                                          - name
                                                                                          - type
                                                                                        properties:
                                                                                          name:
                                                                                            type: string
                                                                                            minLength: 1
                                                                                            maxLength: 300
                                                                                            description: The name of the column.
                                                                                          type:
                                                                                            type: string
                                                                                            enum:
                                                                                              - STRING
                                                                                              - BYTES
                                                                                              - INT64
                                                                                              - INTEGER
                                                                                              - FLOAT64
                                                                                              - FLOAT
                                                                                              - NUMERIC
                                                                                              - BIGNUMERIC
                                                                                              - BOOL
                                                                                              - BOOLEAN
                                                                                              - TIMESTAMP
                                                                                              - DATE
                                                                                              - TIME
                                                                                              - DATETIME
                                                                                              - GEOGRAPHY
                                                                                              - JSON
                                                                                              - INTERVAL
                                                                                              - RANGE
                                                                                              - STRUCT
                                                                                              - RECORD
                                                                                            description: Its type.
                                                                                          mode:
                                                                                            description: By default NULLABLE.
                                                                                            type: string
                                                                                            enum:
                                                                                              - NULLABLE
                                                                                              - REQUIRED
                                                                                              - REPEATED
                                                                                          description:
                                                                                            description: Its description.
                                                                                            type: string
                                                                                            maxLength: 16384
                                                                                          defaultValueExpression:
                                                                                            description: Its default, in SQL.
                                                                                            type: string
                                                                                            maxLength: 1024
                                                                                          maxLength:
                                                                                            description: For STRING and BYTES.
                                                                                            minimum: 1
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          precision:
                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                            minimum: 1
                                                                                            maximum: 76
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          scale:
                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                            minimum: 0
                                                                                            maximum: 38
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          roundingMode:
                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                            type: string
                                                                                            maxLength: 40
                                                                                          timestampPrecision:
                                                                                            description: For TIMESTAMP.
                                                                                            minimum: 6
                                                                                            maximum: 12
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          collation:
                                                                                            description: For STRING.
                                                                                            type: string
                                                                                            maxLength: 40
                                                                                          rangeElementType:
                                                                                            description: For RANGE.
                                                                                            type: object
                                                                                            required:
                                                                                              - type
                                                                                            properties:
                                                                                              type:
                                                                                                type: string
                                                                                                enum:
                                                                                                  - DATE
                                                                                                  - DATETIME
                                                                                                  - TIMESTAMP
                                                                                                description: The type of both ends.
                                                                                          policyTags:
                                                                                            description: Who may read it.
                                                                                            type: object
                                                                                            properties:
                                                                                              names:
                                                                                                description: The name of one tag.
                                                                                                maxItems: 1
                                                                                                type: array
                                                                                                items:
                                                                                                  type: string
                                                                                                  maxLength: 1024
                                                                                          generatedColumn:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          dataPolicies:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: array
                                                                                            items:
                                                                                              type: object
                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                          dataPolicyList:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          dataGovernanceTagsInfo:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          categories:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          fields:
                                                                                            description: The fields of a STRUCT, in this same form.
                                                                                            type: array
                                                                                            items:
                                                                                              type: object
                                                                                              required:
                                                                                                - name
                                                                                                - type
                                                                                              properties:
                                                                                                name:
                                                                                                  type: string
                                                                                                  minLength: 1
                                                                                                  maxLength: 300
                                                                                                  description: The name of the column.
                                                                                                type:
                                                                                                  type: string
                                                                                                  enum:
                                                                                                    - STRING
                                                                                                    - BYTES
                                                                                                    - INT64
                                                                                                    - INTEGER
                                                                                                    - FLOAT64
                                                                                                    - FLOAT
                                                                                                    - NUMERIC
                                                                                                    - BIGNUMERIC
                                                                                                    - BOOL
                                                                                                    - BOOLEAN
                                                                                                    - TIMESTAMP
                                                                                                    - DATE
                                                                                                    - TIME
                                                                                                    - DATETIME
                                                                                                    - GEOGRAPHY
                                                                                                    - JSON
                                                                                                    - INTERVAL
                                                                                                    - RANGE
                                                                                                    - STRUCT
                                                                                                    - RECORD
                                                                                                  description: Its type.
                                                                                                mode:
                                                                                                  description: By default NULLABLE.
                                                                                                  type: string
                                                                                                  enum:
                                                                                                    - NULLABLE
                                                                                                    - REQUIRED
                                                                                                    - REPEATED
                                                                                                description:
                                                                                                  description: Its description.
                                                                                                  type: string
                                                                                                  maxLength: 16384
                                                                                                defaultValueExpression:
                                                                                                  description: Its default, in SQL.
                                                                                                  type: string
                                                                                                  maxLength: 1024
                                                                                                maxLength:
                                                                                                  description: For STRING and BYTES.
                                                                                                  minimum: 1
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                precision:
                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                  minimum: 1
                                                                                                  maximum: 76
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                scale:
                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                  minimum: 0
                                                                                                  maximum: 38
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                roundingMode:
                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                  type: string
                                                                                                  maxLength: 40
                                                                                                timestampPrecision:
                                                                                                  description: For TIMESTAMP.
                                                                                                  minimum: 6
                                                                                                  maximum: 12
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                collation:
                                                                                                  description: For STRING.
                                                                                                  type: string
                                                                                                  maxLength: 40
                                                                                                rangeElementType:
                                                                                                  description: For RANGE.
                                                                                                  type: object
                                                                                                  required:
                                                                                                    - type
                                                                                                  properties:
                                                                                                    type:
                                                                                                      type: string
                                                                                                      enum:
                                                                                                        - DATE
                                                                                                        - DATETIME
                                                                                                        - TIMESTAMP
                                                                                                      description: The type of both ends.
                                                                                                policyTags:
                                                                                                  description: Who may read it.
                                                                                                  type: object
                                                                                                  properties:
                                                                                                    names:
                                                                                                      description: The name of one tag.
                                                                                                      maxItems: 1
                                                                                                      type: array
                                                                                                      items:
                                                                                                        type: string
                                                                                                        maxLength: 1024
                                                                                                generatedColumn:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                dataPolicies:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: array
                                                                                                  items:
                                                                                                    type: object
                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                dataPolicyList:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                dataGovernanceTagsInfo:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                categories:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                fields:
                                                                                                  description: The fields of a STRUCT, in this same form.
                                                                                                  type: array
                                                                                                  items:
                                                                                                    type: object
                                                                                                    required:
                                                                                                      - name
                                                                                                      - type
                                                                                                    properties:
                                                                                                      name:
                                                                                                        type: string
                                                                                                        minLength: 1
                                                                                                        maxLength: 300
                                                                                                        description: The name of the column.
                                                                                                      type:
                                                                                                        type: string
                                                                                                        enum:
                                                                                                          - STRING
                                                                                                          - BYTES
                                                                                                          - INT64
                                                                                                          - INTEGER
                                                                                                          - FLOAT64
                                                                                                          - FLOAT
                                                                                                          - NUMERIC
                                                                                                          - BIGNUMERIC
                                                                                                          - BOOL
                                                                                                          - BOOLEAN
                                                                                                          - TIMESTAMP
                                                                                                          - DATE
                                                                                                          - TIME
                                                                                                          - DATETIME
                                                                                                          - GEOGRAPHY
                                                                                                          - JSON
                                                                                                          - INTERVAL
                                                                                                          - RANGE
                                                                                                          - STRUCT
                                                                                                          - RECORD
                                                                                                        description: Its type.
                                                                                                      mode:
                                                                                                        description: By default NULLABLE.
                                                                                                        type: string
                                                                                                        enum:
                                                                                                          - NULLABLE
                                                                                                          - REQUIRED
                                                                                                          - REPEATED
                                                                                                      description:
                                                                                                        description: Its description.
                                                                                                        type: string
                                                                                                        maxLength: 16384
                                                                                                      defaultValueExpression:
                                                                                                        description: Its default, in SQL.
                                                                                                        type: string
                                                                                                        maxLength: 1024
                                                                                                      maxLength:
                                                                                                        description: For STRING and BYTES.
                                                                                                        minimum: 1
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      precision:
                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                        minimum: 1
                                                                                                        maximum: 76
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      scale:
                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                        minimum: 0
                                                                                                        maximum: 38
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      roundingMode:
                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                        type: string
                                                                                                        maxLength: 40
                                                                                                      timestampPrecision:
                                                                                                        description: For TIMESTAMP.
                                                                                                        minimum: 6
                                                                                                        maximum: 12
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      collation:
                                                                                                        description: For STRING.
                                                                                                        type: string
                                                                                                        maxLength: 40
                                                                                                      rangeElementType:
                                                                                                        description: For RANGE.
                                                                                                        type: object
                                                                                                        required:
                                                                                                          - type
                                                                                                        properties:
                                                                                                          type:
                                                                                                            type: string
                                                                                                            enum:
                                                                                                              - DATE
                                                                                                              - DATETIME
                                                                                                              - TIMESTAMP
                                                                                                            description: The type of both ends.
                                                                                                      policyTags:
                                                                                                        description: Who may read it.
                                                                                                        type: object
                                                                                                        properties:
                                                                                                          names:
                                                                                                            description: The name of one tag.
                                                                                                            maxItems: 1
                                                                                                            type: array
                                                                                                            items:
                                                                                                              type: string
                                                                                                              maxLength: 1024
                                                                                                      generatedColumn:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      dataPolicies:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: array
                                                                                                        items:
                                                                                                          type: object
                                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                                      dataPolicyList:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      dataGovernanceTagsInfo:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      categories:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      fields:
                                                                                                        description: The fields of a STRUCT, in this same form.
                                                                                                        type: array
                                                                                                        items:
                                                                                                          type: object
                                                                                                          required:
                                                                                                            - name
                                                                                                            - type
                                                                                                          properties:
                                                                                                            name:
                                                                                                              type: string
                                                                                                              minLength: 1
                                                                                                              maxLength: 300
                                                                                                              description: The name of the column.
                                                                                                            type:
                                                                                                              type: string
                                                                                                              enum:
                                                                                                                - STRING
                                                                                                                - BYTES
                                                                                                                - INT64
                                                                                                                - INTEGER
                                                                                                                - FLOAT64
                                                                                                                - FLOAT
                                                                                                                - NUMERIC
                                                                                                                - BIGNUMERIC
                                                                                                                - BOOL
                                                                                                                - BOOLEAN
                                                                                                                - TIMESTAMP
                                                                                                                - DATE
                                                                                                                - TIME
                                                                                                                - DATETIME
                                                                                                                - GEOGRAPHY
                                                                                                                - JSON
                                                                                                                - INTERVAL
                                                                                                                - RANGE
                                                                                                                - STRUCT
                                                                                                                - RECORD
                                                                                                              description: Its type.
                                                                                                            mode:
                                                                                                              description: By default NULLABLE.
                                                                                                              type: string
                                                                                                              enum:
                                                                                                                - NULLABLE
                                                                                                                - REQUIRED
                                                                                                                - REPEATED
                                                                                                            description:
                                                                                                              description: Its description.
                                                                                                              type: string
                                                                                                              maxLength: 16384
                                                                                                            defaultValueExpression:
                                                                                                              description: Its default, in SQL.
                                                                                                              type: string
                                                                                                              maxLength: 1024
                                                                                                            maxLength:
                                                                                                              description: For STRING and BYTES.
                                                                                                              minimum: 1
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            precision:
                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                              minimum: 1
                                                                                                              maximum: 76
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            scale:
                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                              minimum: 0
                                                                                                              maximum: 38
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            roundingMode:
                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                              type: string
                                                                                                              maxLength: 40
                                                                                                            timestampPrecision:
                                                                                                              description: For TIMESTAMP.
                                                                                                              minimum: 6
                                                                                                              maximum: 12
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            collation:
                                                                                                              description: For STRING.
                                                                                                              type: string
                                                                                                              maxLength: 40
                                                                                                            rangeElementType:
                                                                                                              description: For RANGE.
                                                                                                              type: object
                                                                                                              required:
                                                                                                                - type
                                                                                                              properties:
                                                                                                                type:
                                                                                                                  type: string
                                                                                                                  enum:
                                                                                                                    - DATE
                                                                                                                    - DATETIME
                                                                                                                    - TIMESTAMP
                                                                                                                  description: The type of both ends.
                                                                                                            policyTags:
                                                                                                              description: Who may read it.
                                                                                                              type: object
                                                                                                              properties:
                                                                                                                names:
                                                                                                                  description: The name of one tag.
                                                                                                                  maxItems: 1
                                                                                                                  type: array
                                                                                                                  items:
                                                                                                                    type: string
                                                                                                                    maxLength: 1024
                                                                                                            generatedColumn:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            dataPolicies:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: array
                                                                                                              items:
                                                                                                                type: object
                                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                                            dataPolicyList:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            dataGovernanceTagsInfo:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            categories:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            fields:
                                                                                                              description: The fields of a STRUCT, in this same form.
                                                                                                              type: array
                                                                                                              items:
                                                                                                                type: object
                                                                                                                required:
                                                                                                                  - name
                                                                                                                  - type
                                                                                                                properties:
                                                                                                                  name:
                                                                                                                    type: string
                                                                                                                    minLength: 1
                                                                                                                    maxLength: 300
                                                                                                                    description: The name of the column.
                                                                                                                  type:
                                                                                                                    type: string
                                                                                                                    enum:
                                                                                                                      - STRING
                                                                                                                      - BYTES
                                                                                                                      - INT64
                                                                                                                      - INTEGER
                                                                                                                      - FLOAT64
                                                                                                                      - FLOAT
                                                                                                                      - NUMERIC
                                                                                                                      - BIGNUMERIC
                                                                                                                      - BOOL
                                                                                                                      - BOOLEAN
                                                                                                                      - TIMESTAMP
                                                                                                                      - DATE
                                                                                                                      - TIME
                                                                                                                      - DATETIME
                                                                                                                      - GEOGRAPHY
                                                                                                                      - JSON
                                                                                                                      - INTERVAL
                                                                                                                      - RANGE
                                                                                                                      - STRUCT
                                                                                                                      - RECORD
                                                                                                                    description: Its type.
                                                                                                                  mode:
                                                                                                                    description: By default NULLABLE.
                                                                                                                    type: string
                                                                                                                    enum:
                                                                                                                      - NULLABLE
                                                                                                                      - REQUIRED
                                                                                                                      - REPEATED
                                                                                                                  description:
                                                                                                                    description: Its description.
                                                                                                                    type: string
                                                                                                                    maxLength: 16384
                                                                                                                  defaultValueExpression:
                                                                                                                    description: Its default, in SQL.
                                                                                                                    type: string
                                                                                                                    maxLength: 1024
                                                                                                                  maxLength:
                                                                                                                    description: For STRING and BYTES.
                                                                                                                    minimum: 1
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  precision:
                                                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                                                    minimum: 1
                                                                                                                    maximum: 76
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  scale:
                                                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                                                    minimum: 0
                                                                                                                    maximum: 38
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  roundingMode:
                                                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                                                    type: string
                                                                                                                    maxLength: 40
                                                                                                                  timestampPrecision:
                                                                                                                    description: For TIMESTAMP.
                                                                                                                    minimum: 6
                                                                                                                    maximum: 12
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  collation:
                                                                                                                    description: For STRING.
                                                                                                                    type: string
                                                                                                                    maxLength: 40
                                                                                                                  rangeElementType:
                                                                                                                    description: For RANGE.
                                                                                                                    type: object
                                                                                                                    required:
                                                                                                                      - type
                                                                                                                    properties:
                                                                                                                      type:
                                                                                                                        type: string
                                                                                                                        enum:
                                                                                                                          - DATE
                                                                                                                          - DATETIME
                                                                                                                          - TIMESTAMP
                                                                                                                        description: The type of both ends.
                                                                                                                  policyTags:
                                                                                                                    description: Who may read it.
                                                                                                                    type: object
                                                                                                                    properties:
                                                                                                                      names:
                                                                                                                        description: The name of one tag.
                                                                                                                        maxItems: 1
                                                                                                                        type: array
                                                                                                                        items:
                                                                                                                          type: string
                                                                                                                          maxLength: 1024
                                                                                                                  generatedColumn:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                  dataPolicies:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: array
                                                                                                                    items:
                                                                                                                      type: object
                                                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                                                  dataPolicyList:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                  dataGovernanceTagsInfo:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                  categories:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                        evolve:
                          type: object
                          description: Adds a column for each new field of the messages. What no such column can hold exactly goes to rows.extraColumn, by default sluice_extra.
                          properties:
                            maxDepth:
                              default: 5
                              description: The most levels of STRUCT. An object below them becomes JSON.
                              type: integer
                              minimum: 0
                              maximum: 14
                            maxColumns:
                              default: 1000
                              description: No column is added to a table that has this many, nested ones and metadata included. Further fields go to the extra column.
                              type: integer
                              minimum: 1
                              maximum: 10000
                        timePartitioning:
                          description: Partitions by time. With evolve, a new table is by default partitioned by iggy_timestamp.
                          type: object
                          properties:
                            type:
                              default: DAY
                              description: The span of one partition.
                              type: string
                              enum:
                                - HOUR
                                - DAY
                                - MONTH
                                - YEAR
                            field:
                              description: A DATE, DATETIME or TIMESTAMP column. By default the time of ingestion.
                              type: string
                              minLength: 1
                              maxLength: 300
                            expiration:
                              description: The age at which BigQuery deletes a partition, such as 90d. On a table that exists, Sluice only lengthens it.
                              type: string
                              pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                        rangePartitioning:
                          description: Partitions by ranges of an integer.
                          type: object
                          required:
                            - field
                            - start
                            - end
                            - interval
                          properties:
                            field:
                              type: string
                              minLength: 1
                              maxLength: 300
                              description: An INT64 column.
                            start:
                              type: integer
                              description: The lowest value of the first partition.
                            end:
                              type: integer
                              description: The first value past the last partition.
                            interval:
                              type: integer
                              minimum: 1
                              description: The width of one partition.
                        requirePartitionFilter:
                          description: Whether each query must filter on the partition column.
                          type: boolean
                        clustering:
                          description: The clustering columns, in order.
                          minItems: 1
                          maxItems: 4
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 300
                        description:
                          description: The table's description.
                          type: string
                          maxLength: 16384
                        labels:
                          description: Labels for the table, in lower case. The table's other labels stay.
                          type: object
                          maxProperties: 64
                          additionalProperties:
                            type: string
                            maxLength: 63
                    maxConnections:
                      default: 256
                      description: The most Storage Write connections that one worker holds. The one idle longest is closed to make room.
                      type: integer
                      minimum: 1
                      maximum: 1000
                rows:
                  default:
                    mode: mapped
                    payloadColumn: payload
                    metadata: auto
                    unknownFields: reject
                    epochUnit: auto
                  type: object
                  description: How a message becomes a row.
                  x-kubernetes-validations:
                    - rule: has(self.extraColumn) || !(self.unknownFields == 'collect' || (has(self.invalidValues) && self.invalidValues == 'collect'))
                      message: "collect, for unknownFields or invalidValues, and extraColumn go together: set both or neither"
                    - rule: "(has(self.protobuf) ? 1 : 0) + (has(self.avro) ? 1 : 0) + (has(self.lines) && self.lines ? 1 : 0) <= 1"
                      message: set at most one of protobuf, avro and lines
                    - rule: self.mode == 'mapped' || !has(self.protobuf)
                      message: "protobuf needs mode: mapped, since raw stores the payload untouched"
                  properties:
                    mode:
                      default: mapped
                      description: mapped puts a JSON object's fields into the columns of the same names; raw puts the whole payload into one column.
                      type: string
                      enum:
                        - mapped
                        - raw
                    payloadColumn:
                      default: payload
                      description: In raw mode, the JSON, STRING or BYTES column for the payload.
                      type: string
                      minLength: 1
                      maxLength: 300
                    compression:
                      description: How each payload is compressed. The limit on a payload applies to what it unpacks to.
                      type: string
                      enum:
                        - gzip
                        - zstd
                    protobuf:
                      type: object
                      required:
                        - configMapRef
                        - message
                      description: Payloads are Protobuf, and are mapped as their JSON form would be.
                      properties:
                        configMapRef:
                          type: object
                          required:
                            - name
                            - key
                          description: Where the message type is defined.
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The ConfigMap, in the namespace of this resource.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              description: A .proto file, whose imports are other keys of the ConfigMap, or under any other name a binary descriptor set.
                        message:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          description: The full name of the message type, such as shop.v1.Order.
                    avro:
                      type: object
                      description: Payloads are Avro. Container files carry their schema, and need no configMapRef.
                      properties:
                        configMapRef:
                          description: The schemas of bare datums and of the single-object encoding.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The ConfigMap, in the namespace of this resource.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              description: The current schema, in JSON. The ConfigMap's other keys are older schemas.
                    lines:
                      description: Whether a payload holds one JSON document a line.
                      type: boolean
                    where:
                      description: A document is skipped unless all of these hold.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        required:
                          - path
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator == 'In' || self.operator == 'NotIn') == has(self.values)
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                        properties:
                          path:
                            type: string
                            maxLength: 1024
                            pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                            description: The value that is tested.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: The test. An absent value is in no list, and null exists.
                          values:
                            description: For In and NotIn. Numbers, true, false and null are compared as their text.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              maxLength: 1024
                              x-kubernetes-int-or-string: true
                    root:
                      description: "What becomes a row: $.payload gives one, and $.items[*] one for each element. By default the document."
                      type: string
                      maxLength: 1024
                      pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                    drop:
                      description: Paths of the document that are left out of every row.
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        maxLength: 1024
                        pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                    names:
                      description: With snakeCase, the key httpStatusCode also matches the column http_status_code. By default exact, letter case aside.
                      type: string
                      enum:
                        - exact
                        - snakeCase
                    nullValues:
                      description: Strings that mean NULL in every column but STRING and JSON.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 100
                    invalidValues:
                      description: "For a value that its column cannot hold: reject the message, the default, or store NULL and collect the value in extraColumn."
                      type: string
                      enum:
                        - reject
                        - collect
                    metadata:
                      default: auto
                      description: auto fills the iggy_* columns that the table has; required insists on all but iggy_headers and iggy_row; none fills none.
                      type: string
                      enum:
                        - auto
                        - required
                        - none
                    includeHeaders:
                      description: Whether an iggy_headers column is filled, whatever metadata says. By default it is, unless metadata is none.
                      type: boolean
                    unknownFields:
                      default: reject
                      description: "For a field that has no column: reject the message, ignore the field, or collect it in extraColumn. A table that evolves gets a column for it instead."
                      type: string
                      enum:
                        - reject
                        - ignore
                        - collect
                    extraColumn:
                      description: The JSON column for collected fields and values.
                      type: string
                      minLength: 1
                      maxLength: 300
                    epochUnit:
                      default: auto
                      description: The unit of a number in a TIMESTAMP column that has no format. auto takes the one that gives a year from 1980 to 2200.
                      type: string
                      enum:
                        - auto
                        - seconds
                        - millis
                        - micros
                        - nanos
                    dateOrder:
                      description: How to read dates such as 03/04/2025. Without it they are rejected.
                      type: string
                      enum:
                        - dayFirst
                        - monthFirst
                    columns:
                      maxItems: 1000
                      type: array
                      description: Settings for single columns.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      items:
                        type: object
                        required:
                          - name
                        x-kubernetes-validations:
                          - rule: "(has(self.from) ? 1 : 0) + (has(self.header) ? 1 : 0) + (has(self.value) ? 1 : 0) <= 1"
                            message: set at most one of from, header and value
                          - rule: "!(has(self.value) && has(self.hmacSecretRef))"
                            message: a constant value cannot be hashed
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The column. A dotted name is a field of a STRUCT.
                          from:
                            description: Fills it from this path of the document, and not from the key of its name.
                            type: string
                            maxLength: 1024
                            pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                          header:
                            description: Fills it from this header.
                            type: string
                            minLength: 1
                            maxLength: 255
                          value:
                            description: Fills it with this constant.
                            maxLength: 1024
                            x-kubernetes-int-or-string: true
                          timeZone:
                            description: "For a TIMESTAMP: the zone of times that name none, such as Europe/Paris."
                            type: string
                            minLength: 1
                            maxLength: 64
                          hmacSecretRef:
                            description: Stores the value's HMAC-SHA-256 under this key, in hex, in place of the value.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: The Secret, in the namespace of this resource.
                              key:
                                default: key
                                description: The key in the Secret.
                                type: string
                                maxLength: 253
                                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          format:
                            description: "What an ambiguous value means: a number in a date or time column, text in a BYTES column, or a string in a JSON column."
                            type: string
                            enum:
                              - epochDays
                              - epochSeconds
                              - epochMillis
                              - epochMicros
                              - epochNanos
                              - dotnetTicks
                              - hex
                              - base64
                              - jsonText
                replicas:
                  default: 1
                  description: The number of workers. The partitions are divided among them.
                  type: integer
                  minimum: 0
                  maximum: 256
                autoscaling:
                  type: object
                  required:
                    - maxReplicas
                  description: Sets the number of workers by the lag, in place of replicas. None are added while the destination is what holds them.
                  x-kubernetes-validations:
                    - rule: self.minReplicas <= self.maxReplicas
                      message: minReplicas cannot be above maxReplicas
                  properties:
                    minReplicas:
                      default: 1
                      description: The fewest workers.
                      type: integer
                      minimum: 1
                      maximum: 256
                    maxReplicas:
                      type: integer
                      minimum: 1
                      maximum: 256
                      description: The most workers. There are never more than partitions, unless minReplicas asks for it.
                    targetLag:
                      default: 30s
                      description: "The lag above which workers are added: the age of the oldest waiting message, such as 30s, or a number of messages."
                      minimum: 1
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                      x-kubernetes-int-or-string: true
                    scaleUpDelay:
                      default: 30s
                      description: How long busy workers must lag before they are doubled.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    scaleDownDelay:
                      default: 10m
                      description: How long half of them must be enough before they are halved.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                suspend:
                  default: false
                  description: Stops the workers. Their offsets are kept.
                  type: boolean
                replay:
                  description: Moves the offsets once, with the workers stopped. A request that is present when the resource is created is skipped.
                  type: object
                  required:
                    - id
                    - to
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    dryRun:
                      description: Only reports, in status.replayDryRun, how many messages would be repeated or skipped. The workers keep running.
                      type: boolean
                deletionPolicy:
                  default: keepOffsets
                  description: What deleting this resource does to its offsets and checkpoints in Iggy. Dead letters always stay.
                  type: string
                  enum:
                    - keepOffsets
                    - deleteOffsets
                serviceAccountName:
                  description: An existing ServiceAccount for the workers. By default the operator makes <kind>-<name>.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                serviceAccountAnnotations:
                  type: object
                  description: Annotations for the ServiceAccount that the operator makes, such as iam.gke.io/gcp-service-account.
                  maxProperties: 64
                  x-kubernetes-validations:
                    - rule: self.all(key, !key.startsWith('sluice.dev/'))
                      message: keys that begin with sluice.dev/ are the operator's
                  additionalProperties:
                    type: string
                logLevel:
                  description: Of the workers. By default the chart's logLevel.
                  type: string
                  enum:
                    - trace
                    - debug
                    - info
                    - warn
                    - error
                    - fatal
                    - silent
                pod:
                  default:
                    automountServiceAccountToken: false
                  type: object
                  description: Settings for the pods of workers and of Jobs.
                  properties:
                    resources:
                      description: What one worker may use.
                      type: object
                      properties:
                        requests:
                          description: "By default the chart's workers.defaults: 100m of CPU and 256Mi, or the limit if it is lower."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                        limits:
                          description: "By default the chart's workers.defaults: 512Mi, or the request if it is higher, and no limit on CPU."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                    labels:
                      type: object
                      description: More labels. They cannot replace the operator's own.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    annotations:
                      type: object
                      description: More annotations.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                        - rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                          message: keys that begin with container.apparmor.security.beta.kubernetes.io/ could lift the confinement of the pod
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    tolerations:
                      description: Taints that the pods tolerate.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: The key of the taint. Without it, every key.
                            type: string
                          operator:
                            description: By default Equal.
                            type: string
                            enum:
                              - Equal
                              - Exists
                          value:
                            description: The value of the taint.
                            type: string
                          effect:
                            description: The effect of the taint. Without it, every effect.
                            type: string
                            enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              - ""
                          tolerationSeconds:
                            description: How long a NoExecute taint is tolerated.
                            type: integer
                    affinity:
                      description: "As in a Pod: see kubectl explain pod.spec.affinity."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: "As in a Pod: see kubectl explain pod.spec.topologySpreadConstraints."
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: The PriorityClass of the pods.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    automountServiceAccountToken:
                      default: false
                      description: Whether the pods get a Kubernetes token. Sluice needs none, but a sidecar may.
                      type: boolean
            status:
              type: object
              description: What the operator and the workers have found.
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status speaks of.
                observedAt:
                  type: string
                  format: date-time
                  description: When the operator last wrote this status, which it does at least every 5 minutes. An older one says nothing of the present.
                conditions:
                  type: array
                  description: The state of the resource, as kstatus reads it.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: Ready, SchemaValid or Degraded; and, only while true, Reconciling, Stalled or Suspended.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, in one word. The troubleshooting page has a section for each fault.
                      message:
                        type: string
                        description: What is the matter, and what to do about it.
                      observedGeneration:
                        type: integer
                        description: The generation of the spec that it speaks of.
                      lastTransitionTime:
                        type: string
                        description: When its status last changed.
                        format: date-time
                target:
                  type: string
                  description: Where the data goes.
                consumer:
                  type: string
                  description: The name under which offsets are stored in Iggy.
                serviceAccount:
                  type: string
                  description: The ServiceAccount of the workers.
                selector:
                  type: string
                  description: The label selector of the worker pods.
                replicas:
                  type: integer
                  description: Worker pods that exist.
                readyReplicas:
                  type: integer
                  description: Workers that run the present spec, with nothing holding them up.
                workers:
                  type: string
                  description: Ready workers, out of those wanted.
                partitions:
                  type: integer
                  description: Partitions that the workers read.
                lag:
                  type: integer
                  description: Messages that wait in Iggy, or rows that a source has yet to send. Absent unless every worker has said.
                lagSeconds:
                  type: integer
                  description: The age of the oldest message that waits.
                read:
                  type: integer
                  description: Messages read since the workers last started.
                held:
                  type: array
                  description: The partitions that a problem holds, up to 50, those with the most lag first. All others flow.
                  items:
                    type: object
                    required:
                      - topic
                      - partition
                      - reason
                      - lag
                    properties:
                      topic:
                        type: string
                        description: The topic.
                      partition:
                        type: integer
                        description: The partition.
                      reason:
                        type: string
                        description: What holds it. The Ready condition has the details.
                      lag:
                        type: integer
                        description: Its messages that are not stored and visible yet.
                stored:
                  type: integer
                  description: Messages stored since the workers last started.
                skipped:
                  type: integer
                  description: Messages that spec.rows gave no row since the workers last started. Absent while there are none.
                rejected:
                  type: integer
                  description: Messages rejected since the workers last started.
                rejectedByCause:
                  type: object
                  description: The same, by cause.
                  additionalProperties:
                    type: integer
                unknownFields:
                  type: array
                  description: Fields that had no column, up to a limit.
                  items:
                    type: string
                collectedFields:
                  type: object
                  description: "For tables that evolve: how many values of each field went to the extra column since the workers last started, for up to 50 fields."
                  additionalProperties:
                    type: integer
                queries:
                  type: array
                  description: A source's queries, as the workers last reported them.
                  items:
                    type: object
                    required:
                      - name
                      - state
                      - rowsSent
                      - bytesBilled
                    properties:
                      name:
                        type: string
                        description: The name of the query.
                      state:
                        type: string
                        description: Checking, Waiting, Running, Sending, Finished, or Stopped by a fault.
                      rowsSent:
                        type: integer
                        description: Rows in the topic, of the run under way or else of the last.
                      totalRows:
                        description: The rows of that run, once BigQuery has them.
                        type: integer
                      cursor:
                        description: Where the next window begins. Every row below it has been sent.
                        type: string
                      missedRows:
                        description: At most so many rows appeared too late to be sent.
                        type: integer
                      nullCursorRows:
                        description: The rows that are not sent because their cursor is NULL.
                        type: integer
                      bytesBilled:
                        type: number
                        description: What all of its jobs have billed.
                      jobId:
                        description: The job under way.
                        type: string
                      nextRunAt:
                        description: When a waiting query starts its next job.
                        type: string
                notices:
                  type: array
                  description: What is worth knowing, but holds nothing up.
                  items:
                    type: string
                scale:
                  type: object
                  required:
                    - replicas
                  description: The number of workers, where that is not simply spec.replicas.
                  properties:
                    replicas:
                      type: integer
                      description: The workers that are wanted, by spec.autoscaling or else by spec.replicas.
                    limit:
                      description: Present while the cluster has no room for them all.
                      type: object
                      required:
                        - replicas
                        - cause
                        - generation
                        - until
                      properties:
                        replicas:
                          type: integer
                          description: The workers that run instead, and cover all the partitions.
                        cause:
                          type: string
                          description: Why the cluster took no more.
                        generation:
                          type: integer
                          description: The generation of the spec that it holds for.
                        until:
                          type: string
                          format: date-time
                          description: When more workers are tried again.
                replay:
                  type: object
                  required:
                    - id
                    - to
                    - time
                    - outcome
                  description: The last request in spec.replay that has been settled.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                    earlier:
                      description: For each topic, where its partitions would have gone on, as PARTITION:OFFSET. Absent past some 300 partitions.
                      type: object
                      additionalProperties:
                        type: string
                    outcome:
                      type: string
                      enum:
                        - Done
                        - Skipped
                      description: Done, or Skipped if the resource was created with the request in it.
                replayDryRun:
                  type: object
                  required:
                    - id
                    - to
                    - time
                  description: What the last request with dryRun would do.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                replayIds:
                  type: array
                  description: The ids of the last 100 requests, none of which runs again.
                  items:
                    type: string
                redrive:
                  type: object
                  required:
                    - request
                    - finished
                  description: The last redrive that the workers have taken up.
                  properties:
                    request:
                      type: string
                      description: The value of spec.rejected.redrive, or the time of a request by command.
                    finished:
                      type: boolean
                      description: Whether all of its dead letters have been fed to the sink.
                    stored:
                      description: The letters of the latest redrive that were stored.
                      type: integer
                    rejected:
                      description: Those that were rejected again.
                      type: integer
                deadLetters:
                  type: object
                  required:
                    - waiting
                    - causes
                  description: The dead letters that wait, as the workers last reported them.
                  properties:
                    waiting:
                      type: integer
                      description: Letters that have been neither redriven nor discarded.
                    oldest:
                      description: When the oldest of them was rejected.
                      type: string
                    causes:
                      type: object
                      description: The same letters, by cause.
                      additionalProperties:
                        type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: s3sinks.sluice.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sluice.dev
  scope: Namespaced
  names:
    kind: S3Sink
    plural: s3sinks
    singular: s3sink
    shortNames:
      - s3s
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Bucket
          type: string
          jsonPath: .status.target
        - name: Workers
          type: string
          jsonPath: .status.workers
        - name: Lag
          type: integer
          jsonPath: .status.lag
        - name: Rejected
          type: integer
          jsonPath: .status.rejected
        - name: Checked
          type: date
          jsonPath: .status.observedAt
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Moves Apache Iggy topics into objects in S3, or in a store that speaks its API.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - iggy
                - s3
              description: Moves Apache Iggy topics into objects in S3, or in a store that speaks its API.
              x-kubernetes-validations:
                - rule: "!has(self.rejected.topic) || !has(self.iggy.topics) || !(self.rejected.topic in self.iggy.topics) || (has(self.rejected.stream) && self.rejected.stream != self.iggy.stream)"
                  message: "rejected.topic cannot be one of iggy.topics: the sink would read its own dead letters"
                - rule: "!has(self.rows) || self.s3.format == 'parquet'"
                  message: "rows needs s3.format: parquet, since the other formats store payloads untouched"
                - rule: "!(has(self.serviceAccountName) && has(self.serviceAccountAnnotations))"
                  message: "serviceAccountAnnotations is for the account that the operator makes: with serviceAccountName, annotate that account"
                - rule: "!has(self.replay) || !has(self.replay.topic) || !has(self.iggy.topics) || self.replay.topic in self.iggy.topics"
                  message: replay.topic must be one of iggy.topics
              properties:
                iggy:
                  type: object
                  required:
                    - url
                    - credentialsSecretRef
                    - stream
                  description: Where the messages come from.
                  x-kubernetes-validations:
                    - rule: has(self.topics) != has(self.topicPattern)
                      message: set exactly one of topics and topicPattern
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^(https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?|iggy(\+tls)?:\/\/[^\s/@?#]+\/?)$
                      description: The address of Iggy's HTTP API, such as http://iggy:3000; or of its binary protocol, such as iggy://iggy:8090, which needs the apache-iggy package.
                    credentialsSecretRef:
                      type: object
                      required:
                        - name
                      description: A Secret with the keys username and password, or with token (a personal access token).
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                    caSecretRef:
                      description: A private certificate authority to trust for an https or iggy+tls address, in PEM form.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: ca.crt
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    stream:
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                      description: The stream that holds the topics.
                    topics:
                      description: The topics to read. Every partition of each is read.
                      minItems: 1
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        pattern: "[^0-9+]"
                    topicPattern:
                      description: "In place of topics: reads all that match, new ones too. * stands for any text and ? for one character. It never matches a name that ends in .checkpoints or .dead-letters."
                      type: string
                      maxLength: 255
                      pattern: ^[^[\]{}()|^$\\]+$
                    startFrom:
                      default: earliest
                      description: "Where to begin in a partition that has no stored position: earliest, a time such as 2026-01-31T08:00:00Z, or latest, which is the time when this resource was created."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      type: string
                      maxLength: 40
                      pattern: ^(earliest|latest|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                    consumer:
                      description: The name under which offsets are stored. By default sluice.<kind>.<namespace>.<name>.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    pollInterval:
                      default: 100ms
                      description: How often a worker that has caught up looks for new messages. A topic that has been quiet for 5 s gets every third look.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                delivery:
                  default: exactlyOnce
                  description: exactlyOnce puts each message into one object. atLeastOnce is for a store without conditional writes.
                  type: string
                  enum:
                    - atLeastOnce
                    - exactlyOnce
                rejected:
                  default:
                    action: deadLetter
                  type: object
                  description: What becomes of a message that cannot be stored.
                  properties:
                    action:
                      default: deadLetter
                      description: deadLetter keeps the message and the reason in an Iggy topic; drop logs and counts it; halt stops its partition until it can be stored.
                      type: string
                      enum:
                        - deadLetter
                        - drop
                        - halt
                    stream:
                      description: The stream of the dead-letter topic. By default iggy.stream.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    topic:
                      description: The dead-letter topic. By default <consumer>.dead-letters.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    redrive:
                      description: Set any new text here, such as the date, to feed the present dead letters to the sink again, once.
                      type: string
                      minLength: 1
                      maxLength: 100
                    retryOnSchemaChange:
                      description: Whether dead letters are redriven as soon as the table or the spec has changed so that it takes them.
                      type: boolean
                retry:
                  default:
                    maxAttempts: 5
                    initialDelay: 200ms
                    maxDelay: 5s
                    maxReopenDelay: 30s
                    connectTimeout: 10s
                    requestTimeout: 60s
                  type: object
                  description: How failed requests are repeated.
                  properties:
                    maxAttempts:
                      default: 5
                      description: Quick attempts at one request. After them the sink reports the failure and goes on trying slowly.
                      type: integer
                      minimum: 1
                      maximum: 100
                    initialDelay:
                      default: 200ms
                      description: The wait after the first failed attempt. It then doubles.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxDelay:
                      default: 5s
                      description: The longest wait between quick attempts.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxReopenDelay:
                      default: 30s
                      description: The longest wait between slow attempts, which never end.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    connectTimeout:
                      default: 10s
                      description: How long a connection may take to open.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    requestTimeout:
                      default: 60s
                      description: How long a request may go unanswered.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                batch:
                  default:
                    maxRows: 10000
                    maxRequestBytes: 8000000
                    maxInFlight: 20
                    maxBufferedBytes: 20971520
                    commitInterval: 1s
                  type: object
                  description: Batch sizes and buffering.
                  properties:
                    maxRows:
                      default: 10000
                      description: The most messages in one batch. A batch waits to grow only while a backlog is being read.
                      type: integer
                      minimum: 1
                      maximum: 50000
                    maxRequestBytes:
                      description: The size that no request to the destination exceeds. A row too large for it is rejected.
                      default: 8000000
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('65536')) || quantity(self).isGreaterThan(quantity('9437184')))
                          message: the size must be from 65536 to 9437184 bytes
                      minimum: 65536
                      maximum: 9437184
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    maxInFlight:
                      default: 20
                      description: The most batches that await an answer at once. Batches of rows share maxBufferedBytes equally.
                      type: integer
                      minimum: 1
                      maximum: 64
                    maxBufferedBytes:
                      description: Reading pauses while messages take this much memory, and encoding while their requests do.
                      default: 20971520
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('1048576')) || quantity(self).isGreaterThan(quantity('1073741824')))
                          message: the size must be from 1048576 to 1073741824 bytes
                      minimum: 1048576
                      maximum: 1073741824
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    commitInterval:
                      default: 1s
                      description: How often progress is recorded in Iggy. Under exactlyOnce, rows become visible at this pace.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                s3:
                  type: object
                  required:
                    - bucket
                  description: Where the objects go.
                  x-kubernetes-validations:
                    - rule: self.format != 'raw' || !self.includeHeaders
                      message: "raw objects hold payloads alone: includeHeaders needs a JSON format"
                    - rule: "self.format == 'parquet' ? has(self.schema) : !has(self.schema) && !has(self.timeColumn)"
                      message: "format: parquet needs schema, and no other format takes schema or timeColumn"
                    - rule: self.format != 'parquet' || (self.includeMetadata && !self.includeHeaders)
                      message: "includeMetadata and includeHeaders are for JSON: for parquet, declare the iggy_* columns that you want"
                  properties:
                    bucket:
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-._A-Za-z0-9]+[A-Za-z0-9]$
                      description: The bucket, which must exist.
                    prefix:
                      default: ""
                      description: The folder that holds all the objects. A replay needs a new one.
                      x-kubernetes-validations:
                        - rule: "!self.matches('(^|/)[.][.]?(/|$)')"
                          message: no folder may be named "." or ".."
                        - rule: "!self.contains('://')"
                          message: give the folders alone, without s3:// and the bucket
                      type: string
                      maxLength: 512
                      pattern: ^[^{}\\\x00-\x1f\x7f]*$
                    region:
                      default: us-east-1
                      description: The bucket's region.
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?$
                    endpoint:
                      description: The address of a store other than Amazon S3, without the bucket.
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$
                    pathStyle:
                      description: Whether the bucket goes into the path of a request, not its host name. By default, true with an endpoint.
                      type: boolean
                    credentialsSecretRef:
                      description: A Secret with the keys AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN. Without one, the AWS SDK's default chain is used, which covers IAM roles on EKS.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                    caSecretRef:
                      description: A private certificate authority to trust for an https endpoint, in PEM form.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: ca.crt
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    assumeRole:
                      type: object
                      required:
                        - roleArn
                      description: A role to write as. The key in credentialsSecretRef, or the default chain, is used to assume it.
                      properties:
                        roleArn:
                          type: string
                          maxLength: 2048
                          pattern: ^arn:[!-~]+$
                          description: The role.
                        externalId:
                          description: The external id that its trust policy asks for.
                          type: string
                          minLength: 2
                          maxLength: 1224
                        endpoint:
                          description: The address of STS. By default AWS's own, in s3.region.
                          type: string
                          maxLength: 2048
                          pattern: ^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$
                    encryption:
                      type: object
                      required:
                        - type
                      description: The server-side encryption that each write asks for. Without it, the bucket's default applies.
                      x-kubernetes-validations:
                        - rule: self.type != 'AES256' || !has(self.kmsKeyId)
                          message: "kmsKeyId needs type: aws:kms"
                      properties:
                        type:
                          type: string
                          enum:
                            - AES256
                            - aws:kms
                            - aws:kms:dsse
                          description: SSE-S3, SSE-KMS, or SSE-KMS in two layers.
                        kmsKeyId:
                          description: The id, alias or ARN of the key. By default the key that AWS manages.
                          type: string
                          maxLength: 2048
                          pattern: ^[!-~]+$
                    storageClass:
                      description: Such as STANDARD_IA or INTELLIGENT_TIERING. By default the store's own.
                      type: string
                      maxLength: 63
                      pattern: ^[A-Z][A-Z0-9_]*$
                    pathTemplate:
                      default: "{stream}/{topic}/{date}/{hour}"
                      description: The folders below the prefix. It may use {stream}, {topic}, {partition}, {date} and {hour} from timeColumn or else the server time, in UTC, and {timestamp}, the server time of an object's first message.
                      x-kubernetes-validations:
                        - rule: "!self.matches('(^|/)[.][.]?(/|$)')"
                          message: no folder may be named "." or ".."
                      type: string
                      maxLength: 255
                      pattern: ^([^{}\\\x00-\x1f\x7f]|[{](stream|topic|partition|date|hour|timestamp)[}])*$
                    format:
                      default: jsonLines
                      description: A JSON record a line, one array of such records, each payload after its length in four big-endian bytes, or typed rows.
                      type: string
                      enum:
                        - jsonLines
                        - jsonArray
                        - raw
                        - parquet
                    schema:
                      description: "For parquet: the columns, in the form of a BigQuery table's. They have no defaults."
                      type: object
                      required:
                        - fields
                      properties:
                        fields:
                          minItems: 1
                          type: array
                          description: The columns.
                          items:
                            type: object
                            required:
                              - name
                              - type
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 300
                                description: The name of the column.
                              type:
                                type: string
                                enum:
                                  - STRING
                                  - BYTES
                                  - INT64
                                  - INTEGER
                                  - FLOAT64
                                  - FLOAT
                                  - NUMERIC
                                  - BIGNUMERIC
                                  - BOOL
                                  - BOOLEAN
                                  - TIMESTAMP
                                  - DATE
                                  - TIME
                                  - DATETIME
                                  - GEOGRAPHY
                                  - JSON
                                  - INTERVAL
                                  - RANGE
                                  - STRUCT
                                  - RECORD
                                description: Its type.
                              mode:
                                description: By default NULLABLE.
                                type: string
                                enum:
                                  - NULLABLE
                                  - REQUIRED
                                  - REPEATED
                              description:
                                description: Its description.
                                type: string
                                maxLength: 16384
                              defaultValueExpression:
                                description: Its default, in SQL.
                                type: string
                                maxLength: 1024
                              maxLength:
                                description: For STRING and BYTES.
                                minimum: 1
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              precision:
                                description: For NUMERIC and BIGNUMERIC.
                                minimum: 1
                                maximum: 76
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              scale:
                                description: For NUMERIC and BIGNUMERIC.
                                minimum: 0
                                maximum: 38
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              roundingMode:
                                description: For NUMERIC and BIGNUMERIC.
                                type: string
                                maxLength: 40
                              timestampPrecision:
                                description: For TIMESTAMP.
                                minimum: 6
                                maximum: 12
                                maxLength: 19
                                pattern: ^[0-9]+$
                                x-kubernetes-int-or-string: true
                              collation:
                                description: For STRING.
                                type: string
                                maxLength: 40
                              rangeElementType:
                                description: For RANGE.
                                type: object
                                required:
                                  - type
                                properties:
                                  type:
                                    type: string
                                    enum:
                                      - DATE
                                      - DATETIME
                                      - TIMESTAMP
                                    description: The type of both ends.
                              policyTags:
                                description: Who may read it.
                                type: object
                                properties:
                                  names:
                                    description: The name of one tag.
                                    maxItems: 1
                                    type: array
                                    items:
                                      type: string
                                      maxLength: 1024
                              generatedColumn:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              dataPolicies:
                                description: Passed to BigQuery as it is.
                                type: array
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              dataPolicyList:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              dataGovernanceTagsInfo:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              categories:
                                description: Passed to BigQuery as it is.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              fields:
                                description: The fields of a STRUCT, in this same form.
                                type: array
                                items:
                                  type: object
                                  required:
                                    - name
                                    - type
                                  properties:
                                    name:
                                      type: string
                                      minLength: 1
                                      maxLength: 300
                                      description: The name of the column.
                                    type:
                                      type: string
                                      enum:
                                        - STRING
                                        - BYTES
                                        - INT64
                                        - INTEGER
                                        - FLOAT64
                                        - FLOAT
                                        - NUMERIC
                                        - BIGNUMERIC
                                        - BOOL
                                        - BOOLEAN
                                        - TIMESTAMP
                                        - DATE
                                        - TIME
                                        - DATETIME
                                        - GEOGRAPHY
                                        - JSON
                                        - INTERVAL
                                        - RANGE
                                        - STRUCT
                                        - RECORD
                                      description: Its type.
                                    mode:
                                      description: By default NULLABLE.
                                      type: string
                                      enum:
                                        - NULLABLE
                                        - REQUIRED
                                        - REPEATED
                                    description:
                                      description: Its description.
                                      type: string
                                      maxLength: 16384
                                    defaultValueExpression:
                                      description: Its default, in SQL.
                                      type: string
                                      maxLength: 1024
                                    maxLength:
                                      description: For STRING and BYTES.
                                      minimum: 1
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    precision:
                                      description: For NUMERIC and BIGNUMERIC.
                                      minimum: 1
                                      maximum: 76
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    scale:
                                      description: For NUMERIC and BIGNUMERIC.
                                      minimum: 0
                                      maximum: 38
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    roundingMode:
                                      description: For NUMERIC and BIGNUMERIC.
                                      type: string
                                      maxLength: 40
                                    timestampPrecision:
                                      description: For TIMESTAMP.
                                      minimum: 6
                                      maximum: 12
                                      maxLength: 19
                                      pattern: ^[0-9]+$
                                      x-kubernetes-int-or-string: true
                                    collation:
                                      description: For STRING.
                                      type: string
                                      maxLength: 40
                                    rangeElementType:
                                      description: For RANGE.
                                      type: object
                                      required:
                                        - type
                                      properties:
                                        type:
                                          type: string
                                          enum:
                                            - DATE
                                            - DATETIME
                                            - TIMESTAMP
                                          description: The type of both ends.
                                    policyTags:
                                      description: Who may read it.
                                      type: object
                                      properties:
                                        names:
                                          description: The name of one tag.
                                          maxItems: 1
                                          type: array
                                          items:
                                            type: string
                                            maxLength: 1024
                                    generatedColumn:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    dataPolicies:
                                      description: Passed to BigQuery as it is.
                                      type: array
                                      items:
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                    dataPolicyList:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    dataGovernanceTagsInfo:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    categories:
                                      description: Passed to BigQuery as it is.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    fields:
                                      description: The fields of a STRUCT, in this same form.
                                      type: array
                                      items:
                                        type: object
                                        required:
                                          - name
                                          - type
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 300
                                            description: The name of the column.
                                          type:
                                            type: string
                                            enum:
                                              - STRING
                                              - BYTES
                                              - INT64
                                              - INTEGER
                                              - FLOAT64
                                              - FLOAT
                                              - NUMERIC
                                              - BIGNUMERIC
                                              - BOOL
                                              - BOOLEAN
                                              - TIMESTAMP
                                              - DATE
                                              - TIME
                                              - DATETIME
                                              - GEOGRAPHY
                                              - JSON
                                              - INTERVAL
                                              - RANGE
                                              - STRUCT
                                              - RECORD
                                            description: Its type.
                                          mode:
                                            description: By default NULLABLE.
                                            type: string
                                            enum:
                                              - NULLABLE
                                              - REQUIRED
                                              - REPEATED
                                          description:
                                            description: Its description.
                                            type: string
                                            maxLength: 16384
                                          defaultValueExpression:
                                            description: Its default, in SQL.
                                            type: string
                                            maxLength: 1024
                                          maxLength:
                                            description: For STRING and BYTES.
                                            minimum: 1
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          precision:
                                            description: For NUMERIC and BIGNUMERIC.
                                            minimum: 1
                                            maximum: 76
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          scale:
                                            description: For NUMERIC and BIGNUMERIC.
                                            minimum: 0
                                            maximum: 38
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          roundingMode:
                                            description: For NUMERIC and BIGNUMERIC.
                                            type: string
                                            maxLength: 40
                                          timestampPrecision:
                                            description: For TIMESTAMP.
                                            minimum: 6
                                            maximum: 12
                                            maxLength: 19
                                            pattern: ^[0-9]+$
                                            x-kubernetes-int-or-string: true
                                          collation:
                                            description: For STRING.
                                            type: string
                                            maxLength: 40
                                          rangeElementType:
                                            description: For RANGE.
                                            type: object
                                            required:
                                              - type
                                            properties:
                                              type:
                                                type: string
                                                enum:
                                                  - DATE
                                                  - DATETIME
                                                  - TIMESTAMP
                                                description: The type of both ends.
                                          policyTags:
                                            description: Who may read it.
                                            type: object
                                            properties:
                                              names:
                                                description: The name of one tag.
                                                maxItems: 1
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 1024
                                          generatedColumn:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          dataPolicies:
                                            description: Passed to BigQuery as it is.
                                            type: array
                                            items:
                                              type: object
                                              x-kubernetes-preserve-unknown-fields: true
                                          dataPolicyList:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          dataGovernanceTagsInfo:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          categories:
                                            description: Passed to BigQuery as it is.
                                            type: object
                                            x-kubernetes-preserve-unknown-fields: true
                                          fields:
                                            description: The fields of a STRUCT, in this same form.
                                            type: array
                                            items:
                                              type: object
                                              required:
                                                - name
                                                - type
                                              properties:
                                                name:
                                                  type: string
                                                  minLength: 1
                                                  maxLength: 300
                                                  description: The name of the column.
                                                type:
                                                  type: string
                                                  enum:
                                                    - STRING
                                                    - BYTES
                                                    - INT64
                                                    - INTEGER
                                                    - FLOAT64
                                                    - FLOAT
                                                    - NUMERIC
                                                    - BIGNUMERIC
                                                    - BOOL
                                                    - BOOLEAN
                                                    - TIMESTAMP
                                                    - DATE
                                                    - TIME
                                                    - DATETIME
                                                    - GEOGRAPHY
                                                    - JSON
                                                    - INTERVAL
                                                    - RANGE
                                                    - STRUCT
                                                    - RECORD
                                                  description: Its type.
                                                mode:
                                                  description: By default NULLABLE.
                                                  type: string
                                                  enum:
                                                    - NULLABLE
                                                    - REQUIRED
                                                    - REPEATED
                                                description:
                                                  description: Its description.
                                                  type: string
                                                  maxLength: 16384
                                                defaultValueExpression:
                                                  description: Its default, in SQL.
                                                  type: string
                                                  maxLength: 1024
                                                maxLength:
                                                  description: For STRING and BYTES.
                                                  minimum: 1
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                precision:
                                                  description: For NUMERIC and BIGNUMERIC.
                                                  minimum: 1
                                                  maximum: 76
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                scale:
                                                  description: For NUMERIC and BIGNUMERIC.
                                                  minimum: 0
                                                  maximum: 38
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                roundingMode:
                                                  description: For NUMERIC and BIGNUMERIC.
                                                  type: string
                                                  maxLength: 40
                                                timestampPrecision:
                                                  description: For TIMESTAMP.
                                                  minimum: 6
                                                  maximum: 12
                                                  maxLength: 19
                                                  pattern: ^[0-9]+$
                                                  x-kubernetes-int-or-string: true
                                                collation:
                                                  description: For STRING.
                                                  type: string
                                                  maxLength: 40
                                                rangeElementType:
                                                  description: For RANGE.
                                                  type: object
                                                  required:
                                                    - type
                                                  properties:
                                                    type:
                                                      type: string
                                                      enum:
                                                        - DATE
                                                        - DATETIME
                                                        - TIMESTAMP
                                                      description: The type of both ends.
                                                policyTags:
                                                  description: Who may read it.
                                                  type: object
                                                  properties:
                                                    names:
                                                      description: The name of one tag.
                                                      maxItems: 1
                                                      type: array
                                                      items:
                                                        type: string
                                                        maxLength: 1024
                                                generatedColumn:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                dataPolicies:
                                                  description: Passed to BigQuery as it is.
                                                  type: array
                                                  items:
                                                    type: object
                                                    x-kubernetes-preserve-unknown-fields: true
                                                dataPolicyList:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                dataGovernanceTagsInfo:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                categories:
                                                  description: Passed to BigQuery as it is.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                                fields:
                                                  description: The fields of a STRUCT, in this same form.
                                                  type: array
                                                  items:
                                                    type: object
                                                    required:
                                                      - name
                                                      - type
                                                    properties:
                                                      name:
                                                        type: string
                                                        minLength: 1
                                                        maxLength: 300
                                                        description: The name of the column.
                                                      type:
                                                        type: string
                                                        enum:
                                                          - STRING
                                                          - BYTES
                                                          - INT64
                                                          - INTEGER
                                                          - FLOAT64
                                                          - FLOAT
                                                          - NUMERIC
                                                          - BIGNUMERIC
                                                          - BOOL
                                                          - BOOLEAN
                                                          - TIMESTAMP
                                                          - DATE
                                                          - TIME
                                                          - DATETIME
                                                          - GEOGRAPHY
                                                          - JSON
                                                          - INTERVAL
                                                          - RANGE
                                                          - STRUCT
                                                          - RECORD
                                                        description: Its type.
                                                      mode:
                                                        description: By default NULLABLE.
                                                        type: string
                                                        enum:
                                                          - NULLABLE
                                                          - REQUIRED
                                                          - REPEATED
                                                      description:
                                                        description: Its description.
                                                        type: string
                                                        maxLength: 16384
                                                      defaultValueExpression:
                                                        description: Its default, in SQL.
                                                        type: string
                                                        maxLength: 1024
                                                      maxLength:
                                                        description: For STRING and BYTES.
                                                        minimum: 1
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      precision:
                                                        description: For NUMERIC and BIGNUMERIC.
                                                        minimum: 1
                                                        maximum: 76
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      scale:
                                                        description: For NUMERIC and BIGNUMERIC.
                                                        minimum: 0
                                                        maximum: 38
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      roundingMode:
                                                        description: For NUMERIC and BIGNUMERIC.
                                                        type: string
                                                        maxLength: 40
                                                      timestampPrecision:
                                                        description: For TIMESTAMP.
                                                        minimum: 6
                                                        maximum: 12
                                                        maxLength: 19
                                                        pattern: ^[0-9]+$
                                                        x-kubernetes-int-or-string: true
                                                      collation:
                                                        description: For STRING.
                                                        type: string
                                                        maxLength: 40
                                                      rangeElementType:
                                                        description: For RANGE.
                                                        type: object
                                                        required:
                                                          - type
                                                        properties:
                                                          type:
                                                            type: string
                                                            enum:
                                                              - DATE
                                                              - DATETIME
                                                              - TIMESTAMP
                                                            description: The type of both ends.
                                                      policyTags:
                                                        description: Who may read it.
                                                        type: object
                                                        properties:
                                                          names:
                                                            description: The name of one tag.
                                                            maxItems: 1
                                                            type: array
                                                            items:
                                                              type: string
                                                              maxLength: 1024
                                                      generatedColumn:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      dataPolicies:
                                                        description: Passed to BigQuery as it is.
                                                        type: array
                                                        items:
                                                          type: object
                                                          x-kubernetes-preserve-unknown-fields: true
                                                      dataPolicyList:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      dataGovernanceTagsInfo:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      categories:
                                                        description: Passed to BigQuery as it is.
                                                        type: object
                                                        x-kubernetes-preserve-unknown-fields: true
                                                      fields:
                                                        description: The fields of a STRUCT, in this same form.
                                                        type: array
                                                        items:
                                                          type: object
                                                          required:
                                                            - name
                                                            - type
                                                          properties:
                                                            name:
                                                              type: string
                                                              minLength: 1
                                                              maxLength: 300
                                                              description: The name of the column.
                                                            type:
                                                              type: string
                                                              enum:
                                                                - STRING
                                                                - BYTES
                                                                - INT64
                                                                - INTEGER
                                                                - FLOAT64
                                                                - FLOAT
                                                                - NUMERIC
                                                                - BIGNUMERIC
                                                                - BOOL
                                                                - BOOLEAN
                                                                - TIMESTAMP
                                                                - DATE
                                                                - TIME
                                                                - DATETIME
                                                                - GEOGRAPHY
                                                                - JSON
                                                                - INTERVAL
                                                                - RANGE
                                                                - STRUCT
                                                                - RECORD
                                                              description: Its type.
                                                            mode:
                                                              description: By default NULLABLE.
                                                              type: string
                                                              enum:
                                                                - NULLABLE
                                                                - REQUIRED
                                                                - REPEATED
                                                            description:
                                                              description: Its description.
                                                              type: string
                                                              maxLength: 16384
                                                            defaultValueExpression:
                                                              description: Its default, in SQL.
                                                              type: string
                                                              maxLength: 1024
                                                            maxLength:
                                                              description: For STRING and BYTES.
                                                              minimum: 1
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            precision:
                                                              description: For NUMERIC and BIGNUMERIC.
                                                              minimum: 1
                                                              maximum: 76
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            scale:
                                                              description: For NUMERIC and BIGNUMERIC.
                                                              minimum: 0
                                                              maximum: 38
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            roundingMode:
                                                              description: For NUMERIC and BIGNUMERIC.
                                                              type: string
                                                              maxLength: 40
                                                            timestampPrecision:
                                                              description: For TIMESTAMP.
                                                              minimum: 6
                                                              maximum: 12
                                                              maxLength: 19
                                                              pattern: ^[0-9]+$
                                                              x-kubernetes-int-or-string: true
                                                            collation:
                                                              description: For STRING.
                                                              type: string
                                                              maxLength: 40
                                                            rangeElementType:
                                                              description: For RANGE.
                                                              type: object
                                                              required:
                                                                - type
                                                              properties:
                                                                type:
                                                                  type: string
                                                                  enum:
                                                                    - DATE
                                                                    - DATETIME
                                                                    - TIMESTAMP
                                                                  description: The type of both ends.
                                                            policyTags:
                                                              description: Who may read it.
                                                              type: object
                                                              properties:
                                                                names:
                                                                  description: The name of one tag.
                                                                  maxItems: 1
                                                                  type: array
                                                                  items:
                                                                    type: string
                                                                    maxLength: 1024
                                                            generatedColumn:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            dataPolicies:
                                                              description: Passed to BigQuery as it is.
                                                              type: array
                                                              items:
                                                                type: object
                                                                x-kubernetes-preserve-unknown-fields: true
                                                            dataPolicyList:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            dataGovernanceTagsInfo:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            categories:
                                                              description: Passed to BigQuery as it is.
                                                              type: object
                                                              x-kubernetes-preserve-unknown-fields: true
                                                            fields:
                                                              description: The fields of a STRUCT, in this same form.
                                                              type: array
                                                              items:
                                                                type: object
                                                                required:
                                                                  - name
                                                                  - type
                                                                properties:
                                                                  name:
                                                                    type: string
                                                                    minLength: 1
                                                                    maxLength: 300
                                                                    description: The name of the column.
                                                                  type:
                                                                    type: string
                                                                    enum:
                                                                      - STRING
                                                                      - BYTES
                                                                      - INT64
                                                                      - INTEGER
                                                                      - FLOAT64
                                                                      - FLOAT
                                                                      - NUMERIC
                                                                      - BIGNUMERIC
                                                                      - BOOL
                                                                      - BOOLEAN
                                                                      - TIMESTAMP
                                                                      - DATE
                                                                      - TIME
                                                                      - DATETIME
                                                                      - GEOGRAPHY
                                                                      - JSON
                                                                      - INTERVAL
                                                                      - RANGE
                                                                      - STRUCT
                                                                      - RECORD
                                                                    description: Its type.
                                                                  mode:
                                                                    description: By default NULLABLE.
                                                                    type: string
                                                                    enum:
                                                                      - NULLABLE
                                                                      - REQUIRED
                                                                      - REPEATED
                                                                  description:
                                                                    description: Its description.
                                                                    type: string
                                                                    maxLength: 16384
                                                                  defaultValueExpression:
                                                                    description: Its default, in SQL.
                                                                    type: string
                                                                    maxLength: 1024
                                                                  maxLength:
                                                                    description: For STRING and BYTES.
                                                                    minimum: 1
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  precision:
                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                    minimum: 1
                                                                    maximum: 76
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  scale:
                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                    minimum: 0
                                                                    maximum: 38
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  roundingMode:
                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                    type: string
                                                                    maxLength: 40
                                                                  timestampPrecision:
                                                                    description: For TIMESTAMP.
                                                                    minimum: 6
                                                                    maximum: 12
                                                                    maxLength: 19
                                                                    pattern: ^[0-9]+$
                                                                    x-kubernetes-int-or-string: true
                                                                  collation:
                                                                    description: For STRING.
                                                                    type: string
                                                                    maxLength: 40
                                                                  rangeElementType:
                                                                    description: For RANGE.
                                                                    type: object
                                                                    required:
                                                                      - type
                                                                    properties:
                                                                      type:
                                                                        type: string
                                                                        enum:
                                                                          - DATE
                                                                          - DATETIME
                                                                          - TIMESTAMP
                                                                        description: The type of both ends.
                                                                  policyTags:
                                                                    description: Who may read it.
                                                                    type: object
                                                                    properties:
                                                                      names:
                                                                        description: The name of one tag.
                                                                        maxItems: 1
                                                                        type: array
                                                                        items:
                                                                          type: string
                                                                          maxLength: 1024
                                                                  generatedColumn:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  dataPolicies:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: array
                                                                    items:
                                                                      type: object
                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                  dataPolicyList:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  dataGovernanceTagsInfo:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  categories:
                                                                    description: Passed to BigQuery as it is.
                                                                    type: object
                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                  fields:
                                                                    description: The fields of a STRUCT, in this same form.
                                                                    type: array
                                                                    items:
                                                                      type: object
                                                                      required:
                                                                        - name
                                                                        - type
                                                                      properties:
                                                                        name:
                                                                          type: string
                                                                          minLength: 1
                                                                          maxLength: 300
                                                                          description: The name of the column.
                                                                        type:
                                                                          type: string
                                                                          enum:
                                                                            - STRING
                                                                            - BYTES
                                                                            - INT64
                                                                            - INTEGER
                                                                            - FLOAT64
                                                                            - FLOAT
                                                                            - NUMERIC
                                                                            - BIGNUMERIC
                                                                            - BOOL
                                                                            - BOOLEAN
                                                                            - TIMESTAMP
                                                                            - DATE
                                                                            - TIME
                                                                            - DATETIME
                                                                            - GEOGRAPHY
                                                                            - JSON
                                                                            - INTERVAL
                                                                            - RANGE
                                                                            - STRUCT
                                                                            - RECORD
                                                                          description: Its type.
                                                                        mode:
                                                                          description: By default NULLABLE.
                                                                          type: string
                                                                          enum:
                                                                            - NULLABLE
                                                                            - REQUIRED
                                                                            - REPEATED
                                                                        description:
                                                                          description: Its description.
                                                                          type: string
                                                                          maxLength: 16384
                                                                        defaultValueExpression:
                                                                          description: Its default, in SQL.
                                                                          type: string
                                                                          maxLength: 1024
                                                                        maxLength:
                                                                          description: For STRING and BYTES.
                                                                          minimum: 1
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        precision:
                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                          minimum: 1
                                                                          maximum: 76
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        scale:
                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                          minimum: 0
                                                                          maximum: 38
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        roundingMode:
                                                                          description: For NUMERIC and BIGNUMERIC.
                                                                          type: string
                                                                          maxLength: 40
                                                                        timestampPrecision:
                                                                          description: For TIMESTAMP.
                                                                          minimum: 6
                                                                          maximum: 12
                                                                          maxLength: 19
                                                                          pattern: ^[0-9]+$
                                                                          x-kubernetes-int-or-string: true
                                                                        collation:
                                                                          description: For STRING.
                                                                          type: string
                                                                          maxLength: 40
                                                                        rangeElementType:
                                                                          description: For RANGE.
                                                                          type: object
                                                                          required:
                                                                            - type
                                                                          properties:
                                                                            type:
                                                                              type: string
                                                                              enum:
                                                                                - DATE
                                                                                - DATETIME
                                                                                - TIMESTAMP
                                                                              description: The type of both ends.
                                                                        policyTags:
                                                                          description: Who may read it.
                                                                          type: object
                                                                          properties:
                                                                            names:
                                                                              description: The name of one tag.
                                                                              maxItems: 1
                                                                              type: array
                                                                              items:
                                                                                type: string
                                                                                maxLength: 1024
                                                                        generatedColumn:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        dataPolicies:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: array
                                                                          items:
                                                                            type: object
                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                        dataPolicyList:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        dataGovernanceTagsInfo:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        categories:
                                                                          description: Passed to BigQuery as it is.
                                                                          type: object
                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                        fields:
                                                                          description: The fields of a STRUCT, in this same form.
                                                                          type: array
                                                                          items:
                                                                            type: object
                                                                            required:
                                                                              - name
                                                                              - type
                                                                            properties:
                                                                              name:
                                                                                type: string
                                                                                minLength: 1
                                                                                maxLength: 300
                                                                                description: The name of the column.
                                                                              type:
                                                                                type: string
                                                                                enum:
                                                                                  - STRING
                                                                                  - BYTES
                                                                                  - INT64
                                                                                  - INTEGER
                                                                                  - FLOAT64
                                                                                  - FLOAT
                                                                                  - NUMERIC
                                                                                  - BIGNUMERIC
                                                                                  - BOOL
                                                                                  - BOOLEAN
                                                                                  - TIMESTAMP
                                                                                  - DATE
                                                                                  - TIME
                                                                                  - DATETIME
                                                                                  - GEOGRAPHY
                                                                                  - JSON
                                                                                  - INTERVAL
                                                                                  - RANGE
                                                                                  - STRUCT
                                                                                  - RECORD
                                                                                description: Its type.
                                                                              mode:
                                                                                description: By default NULLABLE.
                                                                                type: string
                                                                                enum:
                                                                                  - NULLABLE
                                                                                  - REQUIRED
                                                                                  - REPEATED
                                                                              description:
                                                                                description: Its description.
                                                                                type: string
                                                                                maxLength: 16384
                                                                              defaultValueExpression:
                                                                                description: Its default, in SQL.
                                                                                type: string
                                                                                maxLength: 1024
                                                                              maxLength:
                                                                                description: For STRING and BYTES.
                                                                                minimum: 1
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              precision:
                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                minimum: 1
                                                                                maximum: 76
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              scale:
                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                minimum: 0
                                                                                maximum: 38
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              roundingMode:
                                                                                description: For NUMERIC and BIGNUMERIC.
                                                                                type: string
                                                                                maxLength: 40
                                                                              timestampPrecision:
                                                                                description: For TIMESTAMP.
                                                                                minimum: 6
                                                                                maximum: 12
                                                                                maxLength: 19
                                                                                pattern: ^[0-9]+$
                                                                                x-kubernetes-int-or-string: true
                                                                              collation:
                                                                                description: For STRING.
                                                                                type: string
                                                                                maxLength: 40
                                                                              rangeElementType:
                                                                                description: For RANGE.
                                                                                type: object
                                                                                required:
                                                                                  - type
                                                                                properties:
                                                                                  type:
                                                                                    type: string
                                                                                    enum:
                                                                                      - DATE
                                                                                      - DATETIME
                                                                                      - TIMESTAMP
                                                                                    description: The type of both ends.
                                                                              policyTags:
                                                                                description: Who may read it.
                                                                                type: object
                                                                                properties:
                                                                                  names:
                                                                                    description: The name of one tag.
                                                                                    maxItems: 1
                                                                                    type: array
                                                                                    items:
                                                                                      type: string
                                                                                      maxLength: 1024
                                                                              generatedColumn:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              dataPolicies:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: array
                                                                                items:
                                                                                  type: object
                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                              dataPolicyList:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              dataGovernanceTagsInfo:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              categories:
                                                                                description: Passed to BigQuery as it is.
                                                                                type: object
                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                              fields:
                                                                                description: The fields of a STRUCT, in this same form.
                                                                                type: array
                                                                                items:
                                                                                  type: object
                                                                                  required:
                                                                                    - name
                                                                                    - type
                                                                                  properties:
                                                                                    name:
                                                                                      type: string
                                                                                      minLength: 1
                                                                                      maxLength: 300
                                                                                      description: The name of the column.
                                                                                    type:
                                                                                      type: string
                                                                                      enum:
                                                                                        - STRING
                                                                                        - BYTES
                                                                                        - INT64
                                                                                        - INTEGER
                                                                                        - FLOAT64
                                                                                        - FLOAT
                                                                                        - NUMERIC
                                                                                        - BIGNUMERIC
                                                                                        - BOOL
                                                                                        - BOOLEAN
                                                                                        - TIMESTAMP
                                                                                        - DATE
                                                                                        - TIME
                                                                                        - DATETIME
                                                                                        - GEOGRAPHY
                                                                                        - JSON
                                                                                        - INTERVAL
                                                                                        - RANGE
                                                                                        - STRUCT
                                                                                        - RECORD
                                                                                      description: Its type.
                                                                                    mode:
                                                                                      description: By default NULLABLE.
                                                                                      type: string
                                                                                      enum:
                                                                                        - NULLABLE
                                                                                        - REQUIRED
                                                                                        - REPEATED
                                                                                    description:
                                                                                      description: Its description.
                                                                                      type: string
                                                                                      maxLength: 16384
                                                                                    defaultValueExpression:
                                                                                      description: Its default, in SQL.
                                                                                      type: string
                                                                                      maxLength: 1024
                                                                                    maxLength:
                                                                                      description: For STRING and BYTES.
                                                                                      minimum: 1
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    precision:
                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                      minimum: 1
                                                                                      maximum: 76
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    scale:
                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                      minimum: 0
                                                                                      maximum: 38
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    roundingMode:
                                                                                      description: For NUMERIC and BIGNUMERIC.
                                                                                      type: string
                                                                                      maxLength: 40
                                                                                    timestampPrecision:
                                                                                      description: For TIMESTAMP.
                                                                                      minimum: 6
                                                                                      maximum: 12
                                                                                      maxLength: 19
                                                                                      pattern: ^[0-9]+$
                                                                                      x-kubernetes-int-or-string: true
                                                                                    collation:
                                                                                      description: For STRING.
                                                                                      type: string
                                                                                      maxLength: 40
                                                                                    rangeElementType:
                                                                                      description: For RANGE.
                                                                                      type: object
                                                                                      required:
                                                                                        - type
                                                                                      properties:
                                                                                        type:
                                                                                          type: string
                                                                                          enum:
                                                                                            - DATE
                                                                                            - DATETIME
                                                                                            - TIMESTAMP
                                                                                          description: The type of both ends.
                                                                                    policyTags:
                                                                                      description: Who may read it.
                                                                                      type: object
                                                                                      properties:
                                                                                        names:
                                                                                          description: The name of one tag.
                                                                                          maxItems: 1
                                                                                          type: array
                                                                                          items:
                                                                                            type: string
                                                                                            maxLength: 1024
                                                                                    generatedColumn:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    dataPolicies:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: array
                                                                                      items:
                                                                                        type: object
                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                    dataPolicyList:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    dataGovernanceTagsInfo:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    categories:
                                                                                      description: Passed to BigQuery as it is.
                                                                                      type: object
                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                    fields:
                                                                                      description: The fields of a STRUCT, in this same form.
                                                                                      type: array
                                                                                      items:
                                                                                        type: object
                                                                                        required:
                                                                                          - name
                                                                                          - type
                                                                                        properties:
                                                                                          name:
                                                                                            type: string
                                                                                            minLength: 1
                                                                                            maxLength: 300
                                                                                            description: The name of the column.
                                                                                          type:
                                                                                            type: string
                                                                                            enum:
                                                                                              - STRING
                                                                                              - BYTES
                                                                                              - INT64
                                                                                              - INTEGER
                                                                                              - FLOAT64
                                                                                              - FLOAT
                                                                                              - NUMERIC
                                                                                              - BIGNUMERIC
                                                                                              - BOOL
                                                                                              - BOOLEAN
                                                                                              - TIMESTAMP
                                                                                              - DATE
                                                                                              - TIME
                                                                                              - DATETIME
                                                                                              - GEOGRAPHY
                                                                                              - JSON
                                                                                              - INTERVAL
                                                                                              - RANGE
                                                                                              - STRUCT
                                                                                              - RECORD
                                                                                            description: Its type.
                                                                                          mode:
                                                                                            description: By default NULLABLE.
                                                                                            type: string
                                                                                            enum:
                                                                                              - NULLABLE
                                                                                              - REQUIRED
                                                                                              - REPEATED
                                                                                          description:
                                                                                            description: Its description.
                                                                                            type: string
                                                                                            maxLength: 16384
                                                                                          defaultValueExpression:
                                                                                            description: Its default, in SQL.
                                                                                            type: string
                                                                                            maxLength: 1024
                                                                                          maxLength:
                                                                                            description: For STRING and BYTES.
                                                                                            minimum: 1
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          precision:
                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                            minimum: 1
                                                                                            maximum: 76
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          scale:
                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                            minimum: 0
                                                                                            maximum: 38
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          roundingMode:
                                                                                            description: For NUMERIC and BIGNUMERIC.
                                                                                            type: string
                                                                                            maxLength: 40
                                                                                          timestampPrecision:
                                                                                            description: For TIMESTAMP.
                                                                                            minimum: 6
                                                                                            maximum: 12
                                                                                            maxLength: 19
                                                                                            pattern: ^[0-9]+$
                                                                                            x-kubernetes-int-or-string: true
                                                                                          collation:
                                                                                            description: For STRING.
                                                                                            type: string
                                                                                            maxLength: 40
                                                                                          rangeElementType:
                                                                                            description: For RANGE.
                                                                                            type: object
                                                                                            required:
                                                                                              - type
                                                                                            properties:
                                                                                              type:
                                                                                                type: string
                                                                                                enum:
                                                                                                  - DATE
                                                                                                  - DATETIME
                                                                                                  - TIMESTAMP
                                                                                                description: The type of both ends.
                                                                                          policyTags:
                                                                                            description: Who may read it.
                                                                                            type: object
                                                                                            properties:
                                                                                              names:
                                                                                                description: The name of one tag.
                                                                                                maxItems: 1
                                                                                                type: array
                                                                                                items:
                                                                                                  type: string
                                                                                                  maxLength: 1024
                                                                                          generatedColumn:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          dataPolicies:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: array
                                                                                            items:
                                                                                              type: object
                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                          dataPolicyList:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          dataGovernanceTagsInfo:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          categories:
                                                                                            description: Passed to BigQuery as it is.
                                                                                            type: object
                                                                                            x-kubernetes-preserve-unknown-fields: true
                                                                                          fields:
                                                                                            description: The fields of a STRUCT, in this same form.
                                                                                            type: array
                                                                                            items:
                                                                                              type: object
                                                                                              required:
                                                                                                - name
                                                                                                - type
                                                                                              properties:
                                                                                                name:
                                                                                                  type: string
                                                                                                  minLength: 1
                                                                                                  maxLength: 300
                                                                                                  description: The name of the column.
                                                                                                type:
                                                                                                  type: string
                                                                                                  enum:
                                                                                                    - STRING
                                                                                                    - BYTES
                                                                                                    - INT64
                                                                                                    - INTEGER
                                                                                                    - FLOAT64
                                                                                                    - FLOAT
                                                                                                    - NUMERIC
                                                                                                    - BIGNUMERIC
                                                                                                    - BOOL
                                                                                                    - BOOLEAN
                                                                                                    - TIMESTAMP
                                                                                                    - DATE
                                                                                                    - TIME
                                                                                                    - DATETIME
                                                                                                    - GEOGRAPHY
                                                                                                    - JSON
                                                                                                    - INTERVAL
                                                                                                    - RANGE
                                                                                                    - STRUCT
                                                                                                    - RECORD
                                                                                                  description: Its type.
                                                                                                mode:
                                                                                                  description: By default NULLABLE.
                                                                                                  type: string
                                                                                                  enum:
                                                                                                    - NULLABLE
                                                                                                    - REQUIRED
                                                                                                    - REPEATED
                                                                                                description:
                                                                                                  description: Its description.
                                                                                                  type: string
                                                                                                  maxLength: 16384
                                                                                                defaultValueExpression:
                                                                                                  description: Its default, in SQL.
                                                                                                  type: string
                                                                                                  maxLength: 1024
                                                                                                maxLength:
                                                                                                  description: For STRING and BYTES.
                                                                                                  minimum: 1
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                precision:
                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                  minimum: 1
                                                                                                  maximum: 76
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                scale:
                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                  minimum: 0
                                                                                                  maximum: 38
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                roundingMode:
                                                                                                  description: For NUMERIC and BIGNUMERIC.
                                                                                                  type: string
                                                                                                  maxLength: 40
                                                                                                timestampPrecision:
                                                                                                  description: For TIMESTAMP.
                                                                                                  minimum: 6
                                                                                                  maximum: 12
                                                                                                  maxLength: 19
                                                                                                  pattern: ^[0-9]+$
                                                                                                  x-kubernetes-int-or-string: true
                                                                                                collation:
                                                                                                  description: For STRING.
                                                                                                  type: string
                                                                                                  maxLength: 40
                                                                                                rangeElementType:
                                                                                                  description: For RANGE.
                                                                                                  type: object
                                                                                                  required:
                                                                                                    - type
                                                                                                  properties:
                                                                                                    type:
                                                                                                      type: string
                                                                                                      enum:
                                                                                                        - DATE
                                                                                                        - DATETIME
                                                                                                        - TIMESTAMP
                                                                                                      description: The type of both ends.
                                                                                                policyTags:
                                                                                                  description: Who may read it.
                                                                                                  type: object
                                                                                                  properties:
                                                                                                    names:
                                                                                                      description: The name of one tag.
                                                                                                      maxItems: 1
                                                                                                      type: array
                                                                                                      items:
                                                                                                        type: string
                                                                                                        maxLength: 1024
                                                                                                generatedColumn:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                dataPolicies:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: array
                                                                                                  items:
                                                                                                    type: object
                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                dataPolicyList:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                dataGovernanceTagsInfo:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                categories:
                                                                                                  description: Passed to BigQuery as it is.
                                                                                                  type: object
                                                                                                  x-kubernetes-preserve-unknown-fields: true
                                                                                                fields:
                                                                                                  description: The fields of a STRUCT, in this same form.
                                                                                                  type: array
                                                                                                  items:
                                                                                                    type: object
                                                                                                    required:
                                                                                                      - name
                                                                                                      - type
                                                                                                    properties:
                                                                                                      name:
                                                                                                        type: string
                                                                                                        minLength: 1
                                                                                                        maxLength: 300
                                                                                                        description: The name of the column.
                                                                                                      type:
                                                                                                        type: string
                                                                                                        enum:
                                                                                                          - STRING
                                                                                                          - BYTES
                                                                                                          - INT64
                                                                                                          - INTEGER
                                                                                                          - FLOAT64
                                                                                                          - FLOAT
                                                                                                          - NUMERIC
                                                                                                          - BIGNUMERIC
                                                                                                          - BOOL
                                                                                                          - BOOLEAN
                                                                                                          - TIMESTAMP
                                                                                                          - DATE
                                                                                                          - TIME
                                                                                                          - DATETIME
                                                                                                          - GEOGRAPHY
                                                                                                          - JSON
                                                                                                          - INTERVAL
                                                                                                          - RANGE
                                                                                                          - STRUCT
                                                                                                          - RECORD
                                                                                                        description: Its type.
                                                                                                      mode:
                                                                                                        description: By default NULLABLE.
                                                                                                        type: string
                                                                                                        enum:
                                                                                                          - NULLABLE
                                                                                                          - REQUIRED
                                                                                                          - REPEATED
                                                                                                      description:
                                                                                                        description: Its description.
                                                                                                        type: string
                                                                                                        maxLength: 16384
                                                                                                      defaultValueExpression:
                                                                                                        description: Its default, in SQL.
                                                                                                        type: string
                                                                                                        maxLength: 1024
                                                                                                      maxLength:
                                                                                                        description: For STRING and BYTES.
                                                                                                        minimum: 1
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      precision:
                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                        minimum: 1
                                                                                                        maximum: 76
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      scale:
                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                        minimum: 0
                                                                                                        maximum: 38
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      roundingMode:
                                                                                                        description: For NUMERIC and BIGNUMERIC.
                                                                                                        type: string
                                                                                                        maxLength: 40
                                                                                                      timestampPrecision:
                                                                                                        description: For TIMESTAMP.
                                                                                                        minimum: 6
                                                                                                        maximum: 12
                                                                                                        maxLength: 19
                                                                                                        pattern: ^[0-9]+$
                                                                                                        x-kubernetes-int-or-string: true
                                                                                                      collation:
                                                                                                        description: For STRING.
                                                                                                        type: string
                                                                                                        maxLength: 40
                                                                                                      rangeElementType:
                                                                                                        description: For RANGE.
                                                                                                        type: object
                                                                                                        required:
                                                                                                          - type
                                                                                                        properties:
                                                                                                          type:
                                                                                                            type: string
                                                                                                            enum:
                                                                                                              - DATE
                                                                                                              - DATETIME
                                                                                                              - TIMESTAMP
                                                                                                            description: The type of both ends.
                                                                                                      policyTags:
                                                                                                        description: Who may read it.
                                                                                                        type: object
                                                                                                        properties:
                                                                                                          names:
                                                                                                            description: The name of one tag.
                                                                                                            maxItems: 1
                                                                                                            type: array
                                                                                                            items:
                                                                                                              type: string
                                                                                                              maxLength: 1024
                                                                                                      generatedColumn:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      dataPolicies:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: array
                                                                                                        items:
                                                                                                          type: object
                                                                                                          x-kubernetes-preserve-unknown-fields: true
                                                                                                      dataPolicyList:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      dataGovernanceTagsInfo:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      categories:
                                                                                                        description: Passed to BigQuery as it is.
                                                                                                        type: object
                                                                                                        x-kubernetes-preserve-unknown-fields: true
                                                                                                      fields:
                                                                                                        description: The fields of a STRUCT, in this same form.
                                                                                                        type: array
                                                                                                        items:
                                                                                                          type: object
                                                                                                          required:
                                                                                                            - name
                                                                                                            - type
                                                                                                          properties:
                                                                                                            name:
                                                                                                              type: string
                                                                                                              minLength: 1
                                                                                                              maxLength: 300
                                                                                                              description: The name of the column.
                                                                                                            type:
                                                                                                              type: string
                                                                                                              enum:
                                                                                                                - STRING
                                                                                                                - BYTES
                                                                                                                - INT64
                                                                                                                - INTEGER
                                                                                                                - FLOAT64
                                                                                                                - FLOAT
                                                                                                                - NUMERIC
                                                                                                                - BIGNUMERIC
                                                                                                                - BOOL
                                                                                                                - BOOLEAN
                                                                                                                - TIMESTAMP
                                                                                                                - DATE
                                                                                                                - TIME
                                                                                                                - DATETIME
                                                                                                                - GEOGRAPHY
                                                                                                                - JSON
                                                                                                                - INTERVAL
                                                                                                                - RANGE
                                                                                                                - STRUCT
                                                                                                                - RECORD
                                                                                                              description: Its type.
                                                                                                            mode:
                                                                                                              description: By default NULLABLE.
                                                                                                              type: string
                                                                                                              enum:
                                                                                                                - NULLABLE
                                                                                                                - REQUIRED
                                                                                                                - REPEATED
                                                                                                            description:
                                                                                                              description: Its description.
                                                                                                              type: string
                                                                                                              maxLength: 16384
                                                                                                            defaultValueExpression:
                                                                                                              description: Its default, in SQL.
                                                                                                              type: string
                                                                                                              maxLength: 1024
                                                                                                            maxLength:
                                                                                                              description: For STRING and BYTES.
                                                                                                              minimum: 1
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            precision:
                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                              minimum: 1
                                                                                                              maximum: 76
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            scale:
                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                              minimum: 0
                                                                                                              maximum: 38
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            roundingMode:
                                                                                                              description: For NUMERIC and BIGNUMERIC.
                                                                                                              type: string
                                                                                                              maxLength: 40
                                                                                                            timestampPrecision:
                                                                                                              description: For TIMESTAMP.
                                                                                                              minimum: 6
                                                                                                              maximum: 12
                                                                                                              maxLength: 19
                                                                                                              pattern: ^[0-9]+$
                                                                                                              x-kubernetes-int-or-string: true
                                                                                                            collation:
                                                                                                              description: For STRING.
                                                                                                              type: string
                                                                                                              maxLength: 40
                                                                                                            rangeElementType:
                                                                                                              description: For RANGE.
                                                                                                              type: object
                                                                                                              required:
                                                                                                                - type
                                                                                                              properties:
                                                                                                                type:
                                                                                                                  type: string
                                                                                                                  enum:
                                                                                                                    - DATE
                                                                                                                    - DATETIME
                                                                                                                    - TIMESTAMP
                                                                                                                  description: The type of both ends.
                                                                                                            policyTags:
                                                                                                              description: Who may read it.
                                                                                                              type: object
                                                                                                              properties:
                                                                                                                names:
                                                                                                                  description: The name of one tag.
                                                                                                                  maxItems: 1
                                                                                                                  type: array
                                                                                                                  items:
                                                                                                                    type: string
                                                                                                                    maxLength: 1024
                                                                                                            generatedColumn:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            dataPolicies:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: array
                                                                                                              items:
                                                                                                                type: object
                                                                                                                x-kubernetes-preserve-unknown-fields: true
                                                                                                            dataPolicyList:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            dataGovernanceTagsInfo:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            categories:
                                                                                                              description: Passed to BigQuery as it is.
                                                                                                              type: object
                                                                                                              x-kubernetes-preserve-unknown-fields: true
                                                                                                            fields:
                                                                                                              description: The fields of a STRUCT, in this same form.
                                                                                                              type: array
                                                                                                              items:
                                                                                                                type: object
                                                                                                                required:
                                                                                                                  - name
                                                                                                                  - type
                                                                                                                properties:
                                                                                                                  name:
                                                                                                                    type: string
                                                                                                                    minLength: 1
                                                                                                                    maxLength: 300
                                                                                                                    description: The name of the column.
                                                                                                                  type:
                                                                                                                    type: string
                                                                                                                    enum:
                                                                                                                      - STRING
                                                                                                                      - BYTES
                                                                                                                      - INT64
                                                                                                                      - INTEGER
                                                                                                                      - FLOAT64
                                                                                                                      - FLOAT
                                                                                                                      - NUMERIC
                                                                                                                      - BIGNUMERIC
                                                                                                                      - BOOL
                                                                                                                      - BOOLEAN
                                                                                                                      - TIMESTAMP
                                                                                                                      - DATE
                                                                                                                      - TIME
                                                                                                                      - DATETIME
                                                                                                                      - GEOGRAPHY
                                                                                                                      - JSON
                                                                                                                      - INTERVAL
                                                                                                                      - RANGE
                                                                                                                      - STRUCT
                                                                                                                      - RECORD
                                                                                                                    description: Its type.
                                                                                                                  mode:
                                                                                                                    description: By default NULLABLE.
                                                                                                                    type: string
                                                                                                                    enum:
                                                                                                                      - NULLABLE
                                                                                                                      - REQUIRED
                                                                                                                      - REPEATED
                                                                                                                  description:
                                                                                                                    description: Its description.
                                                                                                                    type: string
                                                                                                                    maxLength: 16384
                                                                                                                  defaultValueExpression:
                                                                                                                    description: Its default, in SQL.
                                                                                                                    type: string
                                                                                                                    maxLength: 1024
                                                                                                                  maxLength:
                                                                                                                    description: For STRING and BYTES.
                                                                                                                    minimum: 1
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  precision:
                                                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                                                    minimum: 1
                                                                                                                    maximum: 76
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  scale:
                                                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                                                    minimum: 0
                                                                                                                    maximum: 38
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  roundingMode:
                                                                                                                    description: For NUMERIC and BIGNUMERIC.
                                                                                                                    type: string
                                                                                                                    maxLength: 40
                                                                                                                  timestampPrecision:
                                                                                                                    description: For TIMESTAMP.
                                                                                                                    minimum: 6
                                                                                                                    maximum: 12
                                                                                                                    maxLength: 19
                                                                                                                    pattern: ^[0-9]+$
                                                                                                                    x-kubernetes-int-or-string: true
                                                                                                                  collation:
                                                                                                                    description: For STRING.
                                                                                                                    type: string
                                                                                                                    maxLength: 40
                                                                                                                  rangeElementType:
                                                                                                                    description: For RANGE.
                                                                                                                    type: object
                                                                                                                    required:
                                                                                                                      - type
                                                                                                                    properties:
                                                                                                                      type:
                                                                                                                        type: string
                                                                                                                        enum:
                                                                                                                          - DATE
                                                                                                                          - DATETIME
                                                                                                                          - TIMESTAMP
                                                                                                                        description: The type of both ends.
                                                                                                                  policyTags:
                                                                                                                    description: Who may read it.
                                                                                                                    type: object
                                                                                                                    properties:
                                                                                                                      names:
                                                                                                                        description: The name of one tag.
                                                                                                                        maxItems: 1
                                                                                                                        type: array
                                                                                                                        items:
                                                                                                                          type: string
                                                                                                                          maxLength: 1024
                                                                                                                  generatedColumn:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                  dataPolicies:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: array
                                                                                                                    items:
                                                                                                                      type: object
                                                                                                                      x-kubernetes-preserve-unknown-fields: true
                                                                                                                  dataPolicyList:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                  dataGovernanceTagsInfo:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                                                                                                                  categories:
                                                                                                                    description: Passed to BigQuery as it is.
                                                                                                                    type: object
                                                                                                                    x-kubernetes-preserve-unknown-fields: true
                    timeColumn:
                      description: "For parquet: the TIMESTAMP, DATETIME or DATE column that gives {date} and {hour}. A dotted name is a field of a STRUCT."
                      type: string
                      minLength: 1
                      maxLength: 1024
                    compression:
                      description: Of each object as a whole, by default none. For parquet, of its pages, by default zstd.
                      type: string
                      enum:
                        - none
                        - gzip
                        - zstd
                    includeMetadata:
                      default: true
                      description: Whether a JSON record has offset, timestamp, stream, topic and partition_id.
                      type: boolean
                    includeHeaders:
                      default: false
                      description: Whether a JSON record has the message's headers.
                      type: boolean
                    rotation:
                      default:
                        maxBytes: 8388608
                        maxAge: 1m
                        maxSmallObjects: 32
                        maxDiskBytes: 268435456
                      type: object
                      description: "When an object is written: at the first limit that is reached, and when the worker stops."
                      properties:
                        maxBytes:
                          description: The size of an object before compression. With timeColumn, that of the objects which are written together.
                          default: 8388608
                          x-kubernetes-validations:
                            - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('1024')) || quantity(self).isGreaterThan(quantity('4294967296')))
                              message: the size must be from 1024 to 4294967296 bytes
                          minimum: 1024
                          maximum: 4294967296
                          maxLength: 24
                          pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                          x-kubernetes-int-or-string: true
                        maxAge:
                          default: 1m
                          description: How long a message that has been read waits for others.
                          type: string
                          pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                        maxMessages:
                          description: The most messages in one object.
                          type: integer
                          minimum: 1
                        maxSmallObjects:
                          default: 32
                          description: With timeColumn, the most objects of under 100 messages that are written together. Messages of further times share one object.
                          type: integer
                          minimum: 0
                          maximum: 4096
                        maxDiskBytes:
                          description: While unfinished objects take this much of a worker's disk, messages wait in Iggy and partitions take turns.
                          default: 268435456
                          x-kubernetes-validations:
                            - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('1024')) || quantity(self).isGreaterThan(quantity('9007199254740991')))
                              message: the size must be from 1024 to 9007199254740991 bytes
                          minimum: 1024
                          maxLength: 24
                          pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                          x-kubernetes-int-or-string: true
                rows:
                  type: object
                  description: How a message becomes a row.
                  x-kubernetes-validations:
                    - rule: has(self.extraColumn) || !(self.unknownFields == 'collect' || (has(self.invalidValues) && self.invalidValues == 'collect'))
                      message: "collect, for unknownFields or invalidValues, and extraColumn go together: set both or neither"
                    - rule: "(has(self.protobuf) ? 1 : 0) + (has(self.avro) ? 1 : 0) + (has(self.lines) && self.lines ? 1 : 0) <= 1"
                      message: set at most one of protobuf, avro and lines
                    - rule: self.mode == 'mapped' || !has(self.protobuf)
                      message: "protobuf needs mode: mapped, since raw stores the payload untouched"
                  properties:
                    mode:
                      default: mapped
                      description: mapped puts a JSON object's fields into the columns of the same names; raw puts the whole payload into one column.
                      type: string
                      enum:
                        - mapped
                        - raw
                    payloadColumn:
                      default: payload
                      description: In raw mode, the JSON, STRING or BYTES column for the payload.
                      type: string
                      minLength: 1
                      maxLength: 300
                    compression:
                      description: How each payload is compressed. The limit on a payload applies to what it unpacks to.
                      type: string
                      enum:
                        - gzip
                        - zstd
                    protobuf:
                      type: object
                      required:
                        - configMapRef
                        - message
                      description: Payloads are Protobuf, and are mapped as their JSON form would be.
                      properties:
                        configMapRef:
                          type: object
                          required:
                            - name
                            - key
                          description: Where the message type is defined.
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The ConfigMap, in the namespace of this resource.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              description: A .proto file, whose imports are other keys of the ConfigMap, or under any other name a binary descriptor set.
                        message:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          description: The full name of the message type, such as shop.v1.Order.
                    avro:
                      type: object
                      description: Payloads are Avro. Container files carry their schema, and need no configMapRef.
                      properties:
                        configMapRef:
                          description: The schemas of bare datums and of the single-object encoding.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The ConfigMap, in the namespace of this resource.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              description: The current schema, in JSON. The ConfigMap's other keys are older schemas.
                    lines:
                      description: Whether a payload holds one JSON document a line.
                      type: boolean
                    where:
                      description: A document is skipped unless all of these hold.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        required:
                          - path
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator == 'In' || self.operator == 'NotIn') == has(self.values)
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                        properties:
                          path:
                            type: string
                            maxLength: 1024
                            pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                            description: The value that is tested.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: The test. An absent value is in no list, and null exists.
                          values:
                            description: For In and NotIn. Numbers, true, false and null are compared as their text.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              maxLength: 1024
                              x-kubernetes-int-or-string: true
                    root:
                      description: "What becomes a row: $.payload gives one, and $.items[*] one for each element. By default the document."
                      type: string
                      maxLength: 1024
                      pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                    drop:
                      description: Paths of the document that are left out of every row.
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        maxLength: 1024
                        pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                    names:
                      description: With snakeCase, the key httpStatusCode also matches the column http_status_code. By default exact, letter case aside.
                      type: string
                      enum:
                        - exact
                        - snakeCase
                    nullValues:
                      description: Strings that mean NULL in every column but STRING and JSON.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 100
                    invalidValues:
                      description: "For a value that its column cannot hold: reject the message, the default, or store NULL and collect the value in extraColumn."
                      type: string
                      enum:
                        - reject
                        - collect
                    metadata:
                      default: auto
                      description: auto fills the iggy_* columns that the table has; required insists on all but iggy_headers and iggy_row; none fills none.
                      type: string
                      enum:
                        - auto
                        - required
                        - none
                    includeHeaders:
                      description: Whether an iggy_headers column is filled, whatever metadata says. By default it is, unless metadata is none.
                      type: boolean
                    unknownFields:
                      default: reject
                      description: "For a field that has no column: reject the message, ignore the field, or collect it in extraColumn. A table that evolves gets a column for it instead."
                      type: string
                      enum:
                        - reject
                        - ignore
                        - collect
                    extraColumn:
                      description: The JSON column for collected fields and values.
                      type: string
                      minLength: 1
                      maxLength: 300
                    epochUnit:
                      default: auto
                      description: The unit of a number in a TIMESTAMP column that has no format. auto takes the one that gives a year from 1980 to 2200.
                      type: string
                      enum:
                        - auto
                        - seconds
                        - millis
                        - micros
                        - nanos
                    dateOrder:
                      description: How to read dates such as 03/04/2025. Without it they are rejected.
                      type: string
                      enum:
                        - dayFirst
                        - monthFirst
                    columns:
                      maxItems: 1000
                      type: array
                      description: Settings for single columns.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      items:
                        type: object
                        required:
                          - name
                        x-kubernetes-validations:
                          - rule: "(has(self.from) ? 1 : 0) + (has(self.header) ? 1 : 0) + (has(self.value) ? 1 : 0) <= 1"
                            message: set at most one of from, header and value
                          - rule: "!(has(self.value) && has(self.hmacSecretRef))"
                            message: a constant value cannot be hashed
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The column. A dotted name is a field of a STRUCT.
                          from:
                            description: Fills it from this path of the document, and not from the key of its name.
                            type: string
                            maxLength: 1024
                            pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                          header:
                            description: Fills it from this header.
                            type: string
                            minLength: 1
                            maxLength: 255
                          value:
                            description: Fills it with this constant.
                            maxLength: 1024
                            x-kubernetes-int-or-string: true
                          timeZone:
                            description: "For a TIMESTAMP: the zone of times that name none, such as Europe/Paris."
                            type: string
                            minLength: 1
                            maxLength: 64
                          hmacSecretRef:
                            description: Stores the value's HMAC-SHA-256 under this key, in hex, in place of the value.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: The Secret, in the namespace of this resource.
                              key:
                                default: key
                                description: The key in the Secret.
                                type: string
                                maxLength: 253
                                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          format:
                            description: "What an ambiguous value means: a number in a date or time column, text in a BYTES column, or a string in a JSON column."
                            type: string
                            enum:
                              - epochDays
                              - epochSeconds
                              - epochMillis
                              - epochMicros
                              - epochNanos
                              - dotnetTicks
                              - hex
                              - base64
                              - jsonText
                replicas:
                  default: 1
                  description: The number of workers. The partitions are divided among them.
                  type: integer
                  minimum: 0
                  maximum: 256
                autoscaling:
                  type: object
                  required:
                    - maxReplicas
                  description: Sets the number of workers by the lag, in place of replicas. None are added while the destination is what holds them.
                  x-kubernetes-validations:
                    - rule: self.minReplicas <= self.maxReplicas
                      message: minReplicas cannot be above maxReplicas
                  properties:
                    minReplicas:
                      default: 1
                      description: The fewest workers.
                      type: integer
                      minimum: 1
                      maximum: 256
                    maxReplicas:
                      type: integer
                      minimum: 1
                      maximum: 256
                      description: The most workers. There are never more than partitions, unless minReplicas asks for it.
                    targetLag:
                      default: 30s
                      description: "The lag above which workers are added: the age of the oldest waiting message, such as 30s, or a number of messages."
                      minimum: 1
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                      x-kubernetes-int-or-string: true
                    scaleUpDelay:
                      default: 30s
                      description: How long busy workers must lag before they are doubled.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    scaleDownDelay:
                      default: 10m
                      description: How long half of them must be enough before they are halved.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                suspend:
                  default: false
                  description: Stops the workers. Their offsets are kept.
                  type: boolean
                replay:
                  description: Moves the offsets once, with the workers stopped. A request that is present when the resource is created is skipped.
                  type: object
                  required:
                    - id
                    - to
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    dryRun:
                      description: Only reports, in status.replayDryRun, how many messages would be repeated or skipped. The workers keep running.
                      type: boolean
                deletionPolicy:
                  default: keepOffsets
                  description: What deleting this resource does to its offsets and checkpoints in Iggy. Dead letters always stay.
                  type: string
                  enum:
                    - keepOffsets
                    - deleteOffsets
                serviceAccountName:
                  description: An existing ServiceAccount for the workers. By default the operator makes <kind>-<name>.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                serviceAccountAnnotations:
                  type: object
                  description: Annotations for the ServiceAccount that the operator makes, such as iam.gke.io/gcp-service-account.
                  maxProperties: 64
                  x-kubernetes-validations:
                    - rule: self.all(key, !key.startsWith('sluice.dev/'))
                      message: keys that begin with sluice.dev/ are the operator's
                  additionalProperties:
                    type: string
                logLevel:
                  description: Of the workers. By default the chart's logLevel.
                  type: string
                  enum:
                    - trace
                    - debug
                    - info
                    - warn
                    - error
                    - fatal
                    - silent
                pod:
                  default:
                    automountServiceAccountToken: false
                  type: object
                  description: Settings for the pods of workers and of Jobs.
                  properties:
                    resources:
                      description: What one worker may use.
                      type: object
                      properties:
                        requests:
                          description: "By default the chart's workers.defaults: 100m of CPU and 256Mi, or the limit if it is lower."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                        limits:
                          description: "By default the chart's workers.defaults: 512Mi, or the request if it is higher, and no limit on CPU."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                    labels:
                      type: object
                      description: More labels. They cannot replace the operator's own.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    annotations:
                      type: object
                      description: More annotations.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                        - rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                          message: keys that begin with container.apparmor.security.beta.kubernetes.io/ could lift the confinement of the pod
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    tolerations:
                      description: Taints that the pods tolerate.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: The key of the taint. Without it, every key.
                            type: string
                          operator:
                            description: By default Equal.
                            type: string
                            enum:
                              - Equal
                              - Exists
                          value:
                            description: The value of the taint.
                            type: string
                          effect:
                            description: The effect of the taint. Without it, every effect.
                            type: string
                            enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              - ""
                          tolerationSeconds:
                            description: How long a NoExecute taint is tolerated.
                            type: integer
                    affinity:
                      description: "As in a Pod: see kubectl explain pod.spec.affinity."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: "As in a Pod: see kubectl explain pod.spec.topologySpreadConstraints."
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: The PriorityClass of the pods.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    automountServiceAccountToken:
                      default: false
                      description: Whether the pods get a Kubernetes token. Sluice needs none, but a sidecar may.
                      type: boolean
            status:
              type: object
              description: What the operator and the workers have found.
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status speaks of.
                observedAt:
                  type: string
                  format: date-time
                  description: When the operator last wrote this status, which it does at least every 5 minutes. An older one says nothing of the present.
                conditions:
                  type: array
                  description: The state of the resource, as kstatus reads it.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: Ready, SchemaValid or Degraded; and, only while true, Reconciling, Stalled or Suspended.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, in one word. The troubleshooting page has a section for each fault.
                      message:
                        type: string
                        description: What is the matter, and what to do about it.
                      observedGeneration:
                        type: integer
                        description: The generation of the spec that it speaks of.
                      lastTransitionTime:
                        type: string
                        description: When its status last changed.
                        format: date-time
                target:
                  type: string
                  description: Where the data goes.
                consumer:
                  type: string
                  description: The name under which offsets are stored in Iggy.
                serviceAccount:
                  type: string
                  description: The ServiceAccount of the workers.
                selector:
                  type: string
                  description: The label selector of the worker pods.
                replicas:
                  type: integer
                  description: Worker pods that exist.
                readyReplicas:
                  type: integer
                  description: Workers that run the present spec, with nothing holding them up.
                workers:
                  type: string
                  description: Ready workers, out of those wanted.
                partitions:
                  type: integer
                  description: Partitions that the workers read.
                lag:
                  type: integer
                  description: Messages that wait in Iggy, or rows that a source has yet to send. Absent unless every worker has said.
                lagSeconds:
                  type: integer
                  description: The age of the oldest message that waits.
                read:
                  type: integer
                  description: Messages read since the workers last started.
                held:
                  type: array
                  description: The partitions that a problem holds, up to 50, those with the most lag first. All others flow.
                  items:
                    type: object
                    required:
                      - topic
                      - partition
                      - reason
                      - lag
                    properties:
                      topic:
                        type: string
                        description: The topic.
                      partition:
                        type: integer
                        description: The partition.
                      reason:
                        type: string
                        description: What holds it. The Ready condition has the details.
                      lag:
                        type: integer
                        description: Its messages that are not stored and visible yet.
                stored:
                  type: integer
                  description: Messages stored since the workers last started.
                skipped:
                  type: integer
                  description: Messages that spec.rows gave no row since the workers last started. Absent while there are none.
                rejected:
                  type: integer
                  description: Messages rejected since the workers last started.
                rejectedByCause:
                  type: object
                  description: The same, by cause.
                  additionalProperties:
                    type: integer
                unknownFields:
                  type: array
                  description: Fields that had no column, up to a limit.
                  items:
                    type: string
                collectedFields:
                  type: object
                  description: "For tables that evolve: how many values of each field went to the extra column since the workers last started, for up to 50 fields."
                  additionalProperties:
                    type: integer
                queries:
                  type: array
                  description: A source's queries, as the workers last reported them.
                  items:
                    type: object
                    required:
                      - name
                      - state
                      - rowsSent
                      - bytesBilled
                    properties:
                      name:
                        type: string
                        description: The name of the query.
                      state:
                        type: string
                        description: Checking, Waiting, Running, Sending, Finished, or Stopped by a fault.
                      rowsSent:
                        type: integer
                        description: Rows in the topic, of the run under way or else of the last.
                      totalRows:
                        description: The rows of that run, once BigQuery has them.
                        type: integer
                      cursor:
                        description: Where the next window begins. Every row below it has been sent.
                        type: string
                      missedRows:
                        description: At most so many rows appeared too late to be sent.
                        type: integer
                      nullCursorRows:
                        description: The rows that are not sent because their cursor is NULL.
                        type: integer
                      bytesBilled:
                        type: number
                        description: What all of its jobs have billed.
                      jobId:
                        description: The job under way.
                        type: string
                      nextRunAt:
                        description: When a waiting query starts its next job.
                        type: string
                notices:
                  type: array
                  description: What is worth knowing, but holds nothing up.
                  items:
                    type: string
                scale:
                  type: object
                  required:
                    - replicas
                  description: The number of workers, where that is not simply spec.replicas.
                  properties:
                    replicas:
                      type: integer
                      description: The workers that are wanted, by spec.autoscaling or else by spec.replicas.
                    limit:
                      description: Present while the cluster has no room for them all.
                      type: object
                      required:
                        - replicas
                        - cause
                        - generation
                        - until
                      properties:
                        replicas:
                          type: integer
                          description: The workers that run instead, and cover all the partitions.
                        cause:
                          type: string
                          description: Why the cluster took no more.
                        generation:
                          type: integer
                          description: The generation of the spec that it holds for.
                        until:
                          type: string
                          format: date-time
                          description: When more workers are tried again.
                replay:
                  type: object
                  required:
                    - id
                    - to
                    - time
                    - outcome
                  description: The last request in spec.replay that has been settled.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                    earlier:
                      description: For each topic, where its partitions would have gone on, as PARTITION:OFFSET. Absent past some 300 partitions.
                      type: object
                      additionalProperties:
                        type: string
                    outcome:
                      type: string
                      enum:
                        - Done
                        - Skipped
                      description: Done, or Skipped if the resource was created with the request in it.
                replayDryRun:
                  type: object
                  required:
                    - id
                    - to
                    - time
                  description: What the last request with dryRun would do.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                replayIds:
                  type: array
                  description: The ids of the last 100 requests, none of which runs again.
                  items:
                    type: string
                redrive:
                  type: object
                  required:
                    - request
                    - finished
                  description: The last redrive that the workers have taken up.
                  properties:
                    request:
                      type: string
                      description: The value of spec.rejected.redrive, or the time of a request by command.
                    finished:
                      type: boolean
                      description: Whether all of its dead letters have been fed to the sink.
                    stored:
                      description: The letters of the latest redrive that were stored.
                      type: integer
                    rejected:
                      description: Those that were rejected again.
                      type: integer
                deadLetters:
                  type: object
                  required:
                    - waiting
                    - causes
                  description: The dead letters that wait, as the workers last reported them.
                  properties:
                    waiting:
                      type: integer
                      description: Letters that have been neither redriven nor discarded.
                    oldest:
                      description: When the oldest of them was rejected.
                      type: string
                    causes:
                      type: object
                      description: The same letters, by cause.
                      additionalProperties:
                        type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: scopedbsinks.sluice.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sluice.dev
  scope: Namespaced
  names:
    kind: ScopeDBSink
    plural: scopedbsinks
    singular: scopedbsink
    shortNames:
      - sdbsink
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Table
          type: string
          jsonPath: .status.target
        - name: Workers
          type: string
          jsonPath: .status.workers
        - name: Lag
          type: integer
          jsonPath: .status.lag
        - name: Rejected
          type: integer
          jsonPath: .status.rejected
        - name: Checked
          type: date
          jsonPath: .status.observedAt
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Moves Apache Iggy topics into a ScopeDB table.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - iggy
                - scopedb
              description: Moves Apache Iggy topics into a ScopeDB table.
              x-kubernetes-validations:
                - rule: "!has(self.rejected.topic) || !has(self.iggy.topics) || !(self.rejected.topic in self.iggy.topics) || (has(self.rejected.stream) && self.rejected.stream != self.iggy.stream)"
                  message: "rejected.topic cannot be one of iggy.topics: the sink would read its own dead letters"
                - rule: self.scopedb.retryAmbiguous || self.rejected.action == 'deadLetter'
                  message: "scopedb.retryAmbiguous: false needs rejected.action: deadLetter, to keep rows that may not be stored"
                - rule: "!has(self.rows.extraColumn) || self.rows.unknownFields == 'collect' || (has(self.rows.invalidValues) && self.rows.invalidValues == 'collect')"
                  message: "in rows, collect, for unknownFields or invalidValues, and extraColumn go together: set both or neither"
                - rule: "!(has(self.serviceAccountName) && has(self.serviceAccountAnnotations))"
                  message: "serviceAccountAnnotations is for the account that the operator makes: with serviceAccountName, annotate that account"
                - rule: "!has(self.replay) || !has(self.replay.topic) || !has(self.iggy.topics) || self.replay.topic in self.iggy.topics"
                  message: replay.topic must be one of iggy.topics
              properties:
                iggy:
                  type: object
                  required:
                    - url
                    - credentialsSecretRef
                    - stream
                  description: Where the messages come from.
                  x-kubernetes-validations:
                    - rule: has(self.topics) != has(self.topicPattern)
                      message: set exactly one of topics and topicPattern
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^(https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?|iggy(\+tls)?:\/\/[^\s/@?#]+\/?)$
                      description: The address of Iggy's HTTP API, such as http://iggy:3000; or of its binary protocol, such as iggy://iggy:8090, which needs the apache-iggy package.
                    credentialsSecretRef:
                      type: object
                      required:
                        - name
                      description: A Secret with the keys username and password, or with token (a personal access token).
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                    caSecretRef:
                      description: A private certificate authority to trust for an https or iggy+tls address, in PEM form.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: ca.crt
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    stream:
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                      description: The stream that holds the topics.
                    topics:
                      description: The topics to read. Every partition of each is read.
                      minItems: 1
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        pattern: "[^0-9+]"
                    topicPattern:
                      description: "In place of topics: reads all that match, new ones too. * stands for any text and ? for one character. It never matches a name that ends in .checkpoints or .dead-letters."
                      type: string
                      maxLength: 255
                      pattern: ^[^[\]{}()|^$\\]+$
                    startFrom:
                      default: earliest
                      description: "Where to begin in a partition that has no stored position: earliest, a time such as 2026-01-31T08:00:00Z, or latest, which is the time when this resource was created."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      type: string
                      maxLength: 40
                      pattern: ^(earliest|latest|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                    consumer:
                      description: The name under which offsets are stored. By default sluice.<kind>.<namespace>.<name>.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    pollInterval:
                      default: 100ms
                      description: How often a worker that has caught up looks for new messages. A topic that has been quiet for 5 s gets every third look.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                delivery:
                  default: atLeastOnce
                  description: "A row may be repeated after a failure: ScopeDB cannot tell a repeated request from a new one."
                  type: string
                  enum:
                    - atLeastOnce
                rejected:
                  default:
                    action: deadLetter
                  type: object
                  description: What becomes of a message that cannot be stored.
                  properties:
                    action:
                      default: deadLetter
                      description: deadLetter keeps the message and the reason in an Iggy topic; drop logs and counts it; halt stops its partition until it can be stored.
                      type: string
                      enum:
                        - deadLetter
                        - drop
                        - halt
                    stream:
                      description: The stream of the dead-letter topic. By default iggy.stream.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    topic:
                      description: The dead-letter topic. By default <consumer>.dead-letters.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                    redrive:
                      description: Set any new text here, such as the date, to feed the present dead letters to the sink again, once.
                      type: string
                      minLength: 1
                      maxLength: 100
                    retryOnSchemaChange:
                      description: Whether dead letters are redriven as soon as the table or the spec has changed so that it takes them.
                      type: boolean
                retry:
                  default:
                    maxAttempts: 5
                    initialDelay: 200ms
                    maxDelay: 5s
                    maxReopenDelay: 30s
                    connectTimeout: 10s
                    requestTimeout: 60s
                  type: object
                  description: How failed requests are repeated.
                  properties:
                    maxAttempts:
                      default: 5
                      description: Quick attempts at one request. After them the sink reports the failure and goes on trying slowly.
                      type: integer
                      minimum: 1
                      maximum: 100
                    initialDelay:
                      default: 200ms
                      description: The wait after the first failed attempt. It then doubles.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxDelay:
                      default: 5s
                      description: The longest wait between quick attempts.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxReopenDelay:
                      default: 30s
                      description: The longest wait between slow attempts, which never end.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    connectTimeout:
                      default: 10s
                      description: How long a connection may take to open.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    requestTimeout:
                      default: 60s
                      description: How long a request may go unanswered.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                batch:
                  default:
                    maxRows: 10000
                    maxRequestBytes: 8000000
                    maxInFlight: 20
                    maxBufferedBytes: 20971520
                    commitInterval: 1s
                  type: object
                  description: Batch sizes and buffering.
                  properties:
                    maxRows:
                      default: 10000
                      description: The most messages in one batch. A batch waits to grow only while a backlog is being read.
                      type: integer
                      minimum: 1
                      maximum: 50000
                    maxRequestBytes:
                      description: The size that no request to the destination exceeds. A row too large for it is rejected.
                      default: 8000000
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('65536')) || quantity(self).isGreaterThan(quantity('9437184')))
                          message: the size must be from 65536 to 9437184 bytes
                      minimum: 65536
                      maximum: 9437184
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    maxInFlight:
                      default: 20
                      description: The most batches that await an answer at once. Batches of rows share maxBufferedBytes equally.
                      type: integer
                      minimum: 1
                      maximum: 64
                    maxBufferedBytes:
                      description: Reading pauses while messages take this much memory, and encoding while their requests do.
                      default: 20971520
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('1048576')) || quantity(self).isGreaterThan(quantity('1073741824')))
                          message: the size must be from 1048576 to 1073741824 bytes
                      minimum: 1048576
                      maximum: 1073741824
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    commitInterval:
                      default: 1s
                      description: How often progress is recorded in Iggy. Under exactlyOnce, rows become visible at this pace.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                scopedb:
                  type: object
                  required:
                    - endpoint
                    - table
                  description: Where the rows go.
                  properties:
                    endpoint:
                      type: string
                      maxLength: 2048
                      pattern: ^https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?$
                      description: The address of the workspace's HTTP API. It may have a base path.
                      x-kubernetes-validations:
                        - rule: isURL(self)
                          message: the endpoint must be a valid URL
                    apiKeySecretRef:
                      description: A Secret that holds the API key. Without it, requests carry no key.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: api-key
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    caSecretRef:
                      description: A private certificate authority to trust for an https endpoint, in PEM form.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: ca.crt
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    database:
                      default: scopedb
                      description: The database that holds the schema.
                      type: string
                      maxLength: 255
                      pattern: "[^.]"
                    schema:
                      default: public
                      description: The schema that holds the table.
                      type: string
                      maxLength: 255
                      pattern: "[^.]"
                    table:
                      type: string
                      maxLength: 255
                      pattern: "[^.]"
                      description: The table, which must exist. Its name alone, without quotes.
                    retryAmbiguous:
                      default: true
                      description: "When ScopeDB may or may not have stored a request: true sends it again, which may repeat its rows; false makes dead letters of them, with the cause perhapsStored."
                      type: boolean
                rows:
                  default:
                    mode: mapped
                    payloadColumn: payload
                    metadata: auto
                    unknownFields: reject
                    epochUnit: auto
                  type: object
                  description: How a message becomes a row.
                  x-kubernetes-validations:
                    - rule: has(self.extraColumn) || !(self.unknownFields == 'collect' || (has(self.invalidValues) && self.invalidValues == 'collect'))
                      message: "collect, for unknownFields or invalidValues, and extraColumn go together: set both or neither"
                    - rule: "(has(self.protobuf) ? 1 : 0) + (has(self.avro) ? 1 : 0) + (has(self.lines) && self.lines ? 1 : 0) <= 1"
                      message: set at most one of protobuf, avro and lines
                    - rule: self.mode == 'mapped' || !has(self.protobuf)
                      message: "protobuf needs mode: mapped, since raw stores the payload untouched"
                  properties:
                    mode:
                      default: mapped
                      description: mapped puts a JSON object's fields into the columns of the same names; raw puts the whole payload into one column.
                      type: string
                      enum:
                        - mapped
                        - raw
                    payloadColumn:
                      default: payload
                      description: In raw mode, the JSON, STRING or BYTES column for the payload.
                      type: string
                      minLength: 1
                      maxLength: 300
                    compression:
                      description: How each payload is compressed. The limit on a payload applies to what it unpacks to.
                      type: string
                      enum:
                        - gzip
                        - zstd
                    protobuf:
                      type: object
                      required:
                        - configMapRef
                        - message
                      description: Payloads are Protobuf, and are mapped as their JSON form would be.
                      properties:
                        configMapRef:
                          type: object
                          required:
                            - name
                            - key
                          description: Where the message type is defined.
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The ConfigMap, in the namespace of this resource.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              description: A .proto file, whose imports are other keys of the ConfigMap, or under any other name a binary descriptor set.
                        message:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          description: The full name of the message type, such as shop.v1.Order.
                    avro:
                      type: object
                      description: Payloads are Avro. Container files carry their schema, and need no configMapRef.
                      properties:
                        configMapRef:
                          description: The schemas of bare datums and of the single-object encoding.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The ConfigMap, in the namespace of this resource.
                            key:
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                              description: The current schema, in JSON. The ConfigMap's other keys are older schemas.
                    lines:
                      description: Whether a payload holds one JSON document a line.
                      type: boolean
                    where:
                      description: A document is skipped unless all of these hold.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        required:
                          - path
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator == 'In' || self.operator == 'NotIn') == has(self.values)
                            message: In and NotIn need values, and Exists and DoesNotExist take none
                        properties:
                          path:
                            type: string
                            maxLength: 1024
                            pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                            description: The value that is tested.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: The test. An absent value is in no list, and null exists.
                          values:
                            description: For In and NotIn. Numbers, true, false and null are compared as their text.
                            minItems: 1
                            maxItems: 1000
                            type: array
                            items:
                              maxLength: 1024
                              x-kubernetes-int-or-string: true
                    root:
                      description: "What becomes a row: $.payload gives one, and $.items[*] one for each element. By default the document."
                      type: string
                      maxLength: 1024
                      pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                    drop:
                      description: Paths of the document that are left out of every row.
                      maxItems: 1000
                      type: array
                      items:
                        type: string
                        maxLength: 1024
                        pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                    names:
                      description: With snakeCase, the key httpStatusCode also matches the column http_status_code. By default exact, letter case aside.
                      type: string
                      enum:
                        - exact
                        - snakeCase
                    nullValues:
                      description: Strings that mean NULL in every column but STRING and JSON.
                      maxItems: 100
                      type: array
                      items:
                        type: string
                        maxLength: 100
                    invalidValues:
                      description: "For a value that its column cannot hold: reject the message, the default, or store NULL and collect the value in extraColumn."
                      type: string
                      enum:
                        - reject
                        - collect
                    metadata:
                      default: auto
                      description: auto fills the iggy_* columns that the table has; required insists on all but iggy_headers and iggy_row; none fills none.
                      type: string
                      enum:
                        - auto
                        - required
                        - none
                    includeHeaders:
                      description: Whether an iggy_headers column is filled, whatever metadata says. By default it is, unless metadata is none.
                      type: boolean
                    unknownFields:
                      default: reject
                      description: "For a field that has no column: reject the message, ignore the field, or collect it in extraColumn. A table that evolves gets a column for it instead."
                      type: string
                      enum:
                        - reject
                        - ignore
                        - collect
                    extraColumn:
                      description: The JSON column for collected fields and values.
                      type: string
                      minLength: 1
                      maxLength: 300
                    epochUnit:
                      default: auto
                      description: The unit of a number in a TIMESTAMP column that has no format. auto takes the one that gives a year from 1980 to 2200.
                      type: string
                      enum:
                        - auto
                        - seconds
                        - millis
                        - micros
                        - nanos
                    dateOrder:
                      description: How to read dates such as 03/04/2025. Without it they are rejected.
                      type: string
                      enum:
                        - dayFirst
                        - monthFirst
                    columns:
                      maxItems: 1000
                      type: array
                      description: Settings for single columns.
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      items:
                        type: object
                        required:
                          - name
                        x-kubernetes-validations:
                          - rule: "(has(self.from) ? 1 : 0) + (has(self.header) ? 1 : 0) + (has(self.value) ? 1 : 0) <= 1"
                            message: set at most one of from, header and value
                          - rule: "!(has(self.value) && has(self.hmacSecretRef))"
                            message: a constant value cannot be hashed
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The column. A dotted name is a field of a STRUCT.
                          from:
                            description: Fills it from this path of the document, and not from the key of its name.
                            type: string
                            maxLength: 1024
                            pattern: ^\$(?:\.(\*|[^.\[\]*'"\\?(),\s]+)|\[ *(?:(\*|-?[0-9]{1,9})|'((?:[^'\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)'|"((?:[^"\\]|\\(?:[bfnrt/\\'"]|u[0-9a-fA-F]{4}))*)") *\])*$
                          header:
                            description: Fills it from this header.
                            type: string
                            minLength: 1
                            maxLength: 255
                          value:
                            description: Fills it with this constant.
                            maxLength: 1024
                            x-kubernetes-int-or-string: true
                          timeZone:
                            description: "For a TIMESTAMP: the zone of times that name none, such as Europe/Paris."
                            type: string
                            minLength: 1
                            maxLength: 64
                          hmacSecretRef:
                            description: Stores the value's HMAC-SHA-256 under this key, in hex, in place of the value.
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: The Secret, in the namespace of this resource.
                              key:
                                default: key
                                description: The key in the Secret.
                                type: string
                                maxLength: 253
                                pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                          format:
                            description: "What an ambiguous value means: a number in a date or time column, text in a BYTES column, or a string in a JSON column."
                            type: string
                            enum:
                              - epochDays
                              - epochSeconds
                              - epochMillis
                              - epochMicros
                              - epochNanos
                              - dotnetTicks
                              - hex
                              - base64
                              - jsonText
                replicas:
                  default: 1
                  description: The number of workers. The partitions are divided among them.
                  type: integer
                  minimum: 0
                  maximum: 256
                autoscaling:
                  type: object
                  required:
                    - maxReplicas
                  description: Sets the number of workers by the lag, in place of replicas. None are added while the destination is what holds them.
                  x-kubernetes-validations:
                    - rule: self.minReplicas <= self.maxReplicas
                      message: minReplicas cannot be above maxReplicas
                  properties:
                    minReplicas:
                      default: 1
                      description: The fewest workers.
                      type: integer
                      minimum: 1
                      maximum: 256
                    maxReplicas:
                      type: integer
                      minimum: 1
                      maximum: 256
                      description: The most workers. There are never more than partitions, unless minReplicas asks for it.
                    targetLag:
                      default: 30s
                      description: "The lag above which workers are added: the age of the oldest waiting message, such as 30s, or a number of messages."
                      minimum: 1
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                      x-kubernetes-int-or-string: true
                    scaleUpDelay:
                      default: 30s
                      description: How long busy workers must lag before they are doubled.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    scaleDownDelay:
                      default: 10m
                      description: How long half of them must be enough before they are halved.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                suspend:
                  default: false
                  description: Stops the workers. Their offsets are kept.
                  type: boolean
                replay:
                  description: Moves the offsets once, with the workers stopped. A request that is present when the resource is created is skipped.
                  type: object
                  required:
                    - id
                    - to
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    dryRun:
                      description: Only reports, in status.replayDryRun, how many messages would be repeated or skipped. The workers keep running.
                      type: boolean
                deletionPolicy:
                  default: keepOffsets
                  description: What deleting this resource does to its offsets and checkpoints in Iggy. Dead letters always stay.
                  type: string
                  enum:
                    - keepOffsets
                    - deleteOffsets
                serviceAccountName:
                  description: An existing ServiceAccount for the workers. By default the operator makes <kind>-<name>.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                serviceAccountAnnotations:
                  type: object
                  description: Annotations for the ServiceAccount that the operator makes, such as iam.gke.io/gcp-service-account.
                  maxProperties: 64
                  x-kubernetes-validations:
                    - rule: self.all(key, !key.startsWith('sluice.dev/'))
                      message: keys that begin with sluice.dev/ are the operator's
                  additionalProperties:
                    type: string
                logLevel:
                  description: Of the workers. By default the chart's logLevel.
                  type: string
                  enum:
                    - trace
                    - debug
                    - info
                    - warn
                    - error
                    - fatal
                    - silent
                pod:
                  default:
                    automountServiceAccountToken: false
                  type: object
                  description: Settings for the pods of workers and of Jobs.
                  properties:
                    resources:
                      description: What one worker may use.
                      type: object
                      properties:
                        requests:
                          description: "By default the chart's workers.defaults: 100m of CPU and 256Mi, or the limit if it is lower."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                        limits:
                          description: "By default the chart's workers.defaults: 512Mi, or the request if it is higher, and no limit on CPU."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                    labels:
                      type: object
                      description: More labels. They cannot replace the operator's own.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    annotations:
                      type: object
                      description: More annotations.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                        - rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                          message: keys that begin with container.apparmor.security.beta.kubernetes.io/ could lift the confinement of the pod
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    tolerations:
                      description: Taints that the pods tolerate.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: The key of the taint. Without it, every key.
                            type: string
                          operator:
                            description: By default Equal.
                            type: string
                            enum:
                              - Equal
                              - Exists
                          value:
                            description: The value of the taint.
                            type: string
                          effect:
                            description: The effect of the taint. Without it, every effect.
                            type: string
                            enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              - ""
                          tolerationSeconds:
                            description: How long a NoExecute taint is tolerated.
                            type: integer
                    affinity:
                      description: "As in a Pod: see kubectl explain pod.spec.affinity."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: "As in a Pod: see kubectl explain pod.spec.topologySpreadConstraints."
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: The PriorityClass of the pods.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    automountServiceAccountToken:
                      default: false
                      description: Whether the pods get a Kubernetes token. Sluice needs none, but a sidecar may.
                      type: boolean
            status:
              type: object
              description: What the operator and the workers have found.
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status speaks of.
                observedAt:
                  type: string
                  format: date-time
                  description: When the operator last wrote this status, which it does at least every 5 minutes. An older one says nothing of the present.
                conditions:
                  type: array
                  description: The state of the resource, as kstatus reads it.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: Ready, SchemaValid or Degraded; and, only while true, Reconciling, Stalled or Suspended.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, in one word. The troubleshooting page has a section for each fault.
                      message:
                        type: string
                        description: What is the matter, and what to do about it.
                      observedGeneration:
                        type: integer
                        description: The generation of the spec that it speaks of.
                      lastTransitionTime:
                        type: string
                        description: When its status last changed.
                        format: date-time
                target:
                  type: string
                  description: Where the data goes.
                consumer:
                  type: string
                  description: The name under which offsets are stored in Iggy.
                serviceAccount:
                  type: string
                  description: The ServiceAccount of the workers.
                selector:
                  type: string
                  description: The label selector of the worker pods.
                replicas:
                  type: integer
                  description: Worker pods that exist.
                readyReplicas:
                  type: integer
                  description: Workers that run the present spec, with nothing holding them up.
                workers:
                  type: string
                  description: Ready workers, out of those wanted.
                partitions:
                  type: integer
                  description: Partitions that the workers read.
                lag:
                  type: integer
                  description: Messages that wait in Iggy, or rows that a source has yet to send. Absent unless every worker has said.
                lagSeconds:
                  type: integer
                  description: The age of the oldest message that waits.
                read:
                  type: integer
                  description: Messages read since the workers last started.
                held:
                  type: array
                  description: The partitions that a problem holds, up to 50, those with the most lag first. All others flow.
                  items:
                    type: object
                    required:
                      - topic
                      - partition
                      - reason
                      - lag
                    properties:
                      topic:
                        type: string
                        description: The topic.
                      partition:
                        type: integer
                        description: The partition.
                      reason:
                        type: string
                        description: What holds it. The Ready condition has the details.
                      lag:
                        type: integer
                        description: Its messages that are not stored and visible yet.
                stored:
                  type: integer
                  description: Messages stored since the workers last started.
                skipped:
                  type: integer
                  description: Messages that spec.rows gave no row since the workers last started. Absent while there are none.
                rejected:
                  type: integer
                  description: Messages rejected since the workers last started.
                rejectedByCause:
                  type: object
                  description: The same, by cause.
                  additionalProperties:
                    type: integer
                unknownFields:
                  type: array
                  description: Fields that had no column, up to a limit.
                  items:
                    type: string
                collectedFields:
                  type: object
                  description: "For tables that evolve: how many values of each field went to the extra column since the workers last started, for up to 50 fields."
                  additionalProperties:
                    type: integer
                queries:
                  type: array
                  description: A source's queries, as the workers last reported them.
                  items:
                    type: object
                    required:
                      - name
                      - state
                      - rowsSent
                      - bytesBilled
                    properties:
                      name:
                        type: string
                        description: The name of the query.
                      state:
                        type: string
                        description: Checking, Waiting, Running, Sending, Finished, or Stopped by a fault.
                      rowsSent:
                        type: integer
                        description: Rows in the topic, of the run under way or else of the last.
                      totalRows:
                        description: The rows of that run, once BigQuery has them.
                        type: integer
                      cursor:
                        description: Where the next window begins. Every row below it has been sent.
                        type: string
                      missedRows:
                        description: At most so many rows appeared too late to be sent.
                        type: integer
                      nullCursorRows:
                        description: The rows that are not sent because their cursor is NULL.
                        type: integer
                      bytesBilled:
                        type: number
                        description: What all of its jobs have billed.
                      jobId:
                        description: The job under way.
                        type: string
                      nextRunAt:
                        description: When a waiting query starts its next job.
                        type: string
                notices:
                  type: array
                  description: What is worth knowing, but holds nothing up.
                  items:
                    type: string
                scale:
                  type: object
                  required:
                    - replicas
                  description: The number of workers, where that is not simply spec.replicas.
                  properties:
                    replicas:
                      type: integer
                      description: The workers that are wanted, by spec.autoscaling or else by spec.replicas.
                    limit:
                      description: Present while the cluster has no room for them all.
                      type: object
                      required:
                        - replicas
                        - cause
                        - generation
                        - until
                      properties:
                        replicas:
                          type: integer
                          description: The workers that run instead, and cover all the partitions.
                        cause:
                          type: string
                          description: Why the cluster took no more.
                        generation:
                          type: integer
                          description: The generation of the spec that it holds for.
                        until:
                          type: string
                          format: date-time
                          description: When more workers are tried again.
                replay:
                  type: object
                  required:
                    - id
                    - to
                    - time
                    - outcome
                  description: The last request in spec.replay that has been settled.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                    earlier:
                      description: For each topic, where its partitions would have gone on, as PARTITION:OFFSET. Absent past some 300 partitions.
                      type: object
                      additionalProperties:
                        type: string
                    outcome:
                      type: string
                      enum:
                        - Done
                        - Skipped
                      description: Done, or Skipped if the resource was created with the request in it.
                replayDryRun:
                  type: object
                  required:
                    - id
                    - to
                    - time
                  description: What the last request with dryRun would do.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                replayIds:
                  type: array
                  description: The ids of the last 100 requests, none of which runs again.
                  items:
                    type: string
                redrive:
                  type: object
                  required:
                    - request
                    - finished
                  description: The last redrive that the workers have taken up.
                  properties:
                    request:
                      type: string
                      description: The value of spec.rejected.redrive, or the time of a request by command.
                    finished:
                      type: boolean
                      description: Whether all of its dead letters have been fed to the sink.
                    stored:
                      description: The letters of the latest redrive that were stored.
                      type: integer
                    rejected:
                      description: Those that were rejected again.
                      type: integer
                deadLetters:
                  type: object
                  required:
                    - waiting
                    - causes
                  description: The dead letters that wait, as the workers last reported them.
                  properties:
                    waiting:
                      type: integer
                      description: Letters that have been neither redriven nor discarded.
                    oldest:
                      description: When the oldest of them was rejected.
                      type: string
                    causes:
                      type: object
                      description: The same letters, by cause.
                      additionalProperties:
                        type: integer
              default:
                observedGeneration: -1
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: bigquerysources.sluice.dev
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: sluice.dev
  scope: Namespaced
  names:
    kind: BigQuerySource
    plural: bigquerysources
    singular: bigquerysource
    shortNames:
      - bqsource
    categories:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Topics
          type: string
          jsonPath: .status.target
        - name: Workers
          type: string
          jsonPath: .status.workers
        - name: Lag
          type: integer
          jsonPath: .status.lag
        - name: Sent
          type: integer
          jsonPath: .status.stored
        - name: Checked
          type: date
          jsonPath: .status.observedAt
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Streams the results of BigQuery queries into Apache Iggy topics.
          required:
            - spec
          properties:
            spec:
              type: object
              required:
                - iggy
                - bigquery
                - queries
              description: Streams the results of BigQuery queries into Apache Iggy topics.
              properties:
                iggy:
                  type: object
                  required:
                    - url
                    - credentialsSecretRef
                    - stream
                  description: Where the messages go.
                  properties:
                    url:
                      type: string
                      maxLength: 2048
                      pattern: ^(https?:\/\/[^\s/@?#]+(\/[^\s?#]*)?|iggy(\+tls)?:\/\/[^\s/@?#]+\/?)$
                      description: The address of Iggy's HTTP API, such as http://iggy:3000; or of its binary protocol, such as iggy://iggy:8090, which needs the apache-iggy package.
                    credentialsSecretRef:
                      type: object
                      required:
                        - name
                      description: A Secret with the keys username and password, or with token (a personal access token).
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                    caSecretRef:
                      description: A private certificate authority to trust for an https or iggy+tls address, in PEM form.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: The Secret, in the namespace of this resource.
                        key:
                          default: ca.crt
                          description: The key in the Secret.
                          type: string
                          maxLength: 253
                          pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    stream:
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                      description: The stream that holds the topics.
                    consumer:
                      description: The name under which progress is kept. By default sluice.<kind>.<namespace>.<name>.
                      type: string
                      minLength: 1
                      maxLength: 255
                      pattern: "[^0-9+]"
                bigquery:
                  type: object
                  required:
                    - projectId
                  description: Where the queries run.
                  properties:
                    projectId:
                      type: string
                      maxLength: 100
                      pattern: ^([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*$
                      description: The Google Cloud project that runs the queries and pays for them.
                    location:
                      description: Where the queries run. By default BigQuery tells from their tables.
                      type: string
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                    credentials:
                      type: object
                      description: A service account key in JSON, or OAuth tokens. Without either, Application Default Credentials are used, which covers GKE Workload Identity.
                      x-kubernetes-validations:
                        - rule: "[has(self.secretRef), has(self.oauthSecretRef), has(self.file), has(self.env)].exists_one(given, given)"
                          message: set exactly one of secretRef, oauthSecretRef, file and env
                      properties:
                        secretRef:
                          description: A Secret that holds the key.
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The Secret, in the namespace of this resource.
                            key:
                              default: key.json
                              description: The key in the Secret.
                              type: string
                              maxLength: 253
                              pattern: ^\.?[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                        file:
                          description: The path of the key file, for sluice run.
                          type: string
                          minLength: 1
                          maxLength: 4096
                        env:
                          description: The name of an environment variable that holds the key, for sluice run.
                          type: string
                          maxLength: 255
                          pattern: ^[A-Za-z_][A-Za-z0-9_]*$
                        oauthSecretRef:
                          description: A Secret with the keys refresh_token, client_id and client_secret, or with access_token.
                          type: object
                          required:
                            - name
                          properties:
                            name:
                              type: string
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              description: The Secret, in the namespace of this resource.
                    maximumBytesBilled:
                      description: A job that would bill more bytes fails, free of charge. The default is 100 GiB.
                      default: 107374182400
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('1')) || quantity(self).isGreaterThan(quantity('9007199254740991')))
                          message: the size must be from 1 to 9007199254740991 bytes
                      minimum: 1
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                queries:
                  minItems: 1
                  maxItems: 100
                  type: array
                  description: The queries. Each runs, fails and resumes by itself.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - sql
                    description: A query and its topic.
                    x-kubernetes-validations:
                      - rule: self.format == 'csv' || !has(self.csv)
                        message: "csv needs format: csv"
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z][-_a-z0-9]*$
                        description: Progress is kept under it, so another name is another query.
                      sql:
                        type: string
                        maxLength: 100000
                        pattern: \S
                        description: One SELECT, in GoogleSQL.
                      topic:
                        description: The topic for its rows. By default the name of the query.
                        type: string
                        minLength: 1
                        maxLength: 255
                        pattern: "[^0-9+]"
                      partitions:
                        default: 1
                        description: How many partitions the topic gets, if it has to be created.
                        type: integer
                        minimum: 1
                        maximum: 1000
                      partitionKey:
                        description: Rows with the same value in this column go to the same partition.
                        type: string
                        minLength: 1
                        maxLength: 300
                      format:
                        default: json
                        description: The form of a message, which holds one row.
                        type: string
                        enum:
                          - json
                          - csv
                      csv:
                        type: object
                        description: "Settings for format: csv."
                        properties:
                          separator:
                            default: ","
                            description: What stands between fields.
                            type: string
                            maxLength: 8
                            pattern: ^[^"\\\r\n]+$
                          arraySeparator:
                            description: What stands between an array's elements. Without it, an array is JSON.
                            type: string
                            maxLength: 8
                            pattern: ^[^"\\\r\n]+$
                          bytes:
                            default: base64
                            description: How BYTES are written.
                            type: string
                            enum:
                              - base64
                              - utf8
                      schedule:
                        description: When it runs, as cron says it. With neither this nor a cursor, it runs once.
                        type: string
                        maxLength: 255
                        pattern: ^\s*(@[a-z]+|[-\w*,/#]+(\s+[-\w*,/#?]+){4})\s*$
                      timeZone:
                        default: UTC
                        description: The time zone of the schedule.
                        type: string
                        minLength: 1
                        maxLength: 64
                      cursor:
                        type: object
                        required:
                          - column
                        description: Reads only the new rows, one window of a column after another.
                        x-kubernetes-validations:
                          - rule: "!has(self.start) || self.type == (type(self.start) != string ? 'integer' : self.start.contains(':') ? 'timestamp' : self.start.matches('[0-9]-') ? 'date' : 'integer')"
                            message: "start is a time for type: timestamp, a date for type: date, and a whole number for type: integer"
                          - rule: "!has(self.start) || self.type != 'date' || type(self.start) != string || timestamp(self.start + 'T00:00:00Z') >= timestamp('0001-01-01T00:00:00Z')"
                            message: the date in start must exist
                        properties:
                          column:
                            type: string
                            minLength: 1
                            maxLength: 300
                            description: A column of the result that grows as rows are added.
                          type:
                            default: timestamp
                            description: Whether the column is a TIMESTAMP, a DATE or an INT64. A day is read once it has ended in UTC.
                            type: string
                            enum:
                              - timestamp
                              - date
                              - integer
                          start:
                            description: The lowest value that is read. By default all rows are. A change starts from it anew.
                            x-kubernetes-validations:
                              - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                                message: the time must exist, and be in 1970 or later
                            maxLength: 40
                            pattern: ^(-?\d{1,19}|\d{4}-\d{2}-\d{2}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                            x-kubernetes-int-or-string: true
                          interval:
                            default: 5m
                            description: The time between windows, unless there is a schedule.
                            type: string
                            pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                          delay:
                            default: 5m
                            description: How far windows trail behind. A row that appears later than this is a late row.
                            type: string
                            pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                          lateRows:
                            default: send
                            description: With send, a job after each window counts the rows again, to send late ones and to report those that it cannot send.
                            type: string
                            enum:
                              - send
                              - ignore
                          lookback:
                            default: 1h
                            description: For how long after a window was read it is sent again if it has gained rows.
                            type: string
                            pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                          ordered:
                            default: true
                            description: Whether a window is sorted by the column. BigQuery may fail to sort a very large one.
                            type: boolean
                      destinationTable:
                        description: Holds a result that is too large for a temporary table. It expires after three days.
                        type: object
                        required:
                          - dataset
                          - table
                        properties:
                          projectId:
                            description: By default bigquery.projectId.
                            type: string
                            maxLength: 100
                            pattern: ^([a-z0-9][-a-z0-9.]*:)?[a-z0-9][-a-z0-9]*$
                          dataset:
                            type: string
                            maxLength: 1024
                            pattern: ^[A-Za-z0-9_]+$
                            description: A dataset in the location of the query.
                          table:
                            type: string
                            minLength: 1
                            maxLength: 900
                            pattern: ^[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]*(\{topic\}[^\x00-\x1f!-,./:-@[-^\x60{-\x7f]*)?$
                            description: What the table's name begins with. The rest names the job, so nothing is overwritten.
                      rerun:
                        description: Set any new text here, such as the date, to run the query again from its start, once.
                        type: string
                        minLength: 1
                        maxLength: 100
                retry:
                  default:
                    maxAttempts: 5
                    initialDelay: 200ms
                    maxDelay: 5s
                    maxReopenDelay: 30s
                    connectTimeout: 10s
                    requestTimeout: 60s
                  type: object
                  description: How failed requests are repeated.
                  properties:
                    maxAttempts:
                      default: 5
                      description: Quick attempts at one request. After them the sink reports the failure and goes on trying slowly.
                      type: integer
                      minimum: 1
                      maximum: 100
                    initialDelay:
                      default: 200ms
                      description: The wait after the first failed attempt. It then doubles.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxDelay:
                      default: 5s
                      description: The longest wait between quick attempts.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    maxReopenDelay:
                      default: 30s
                      description: The longest wait between slow attempts, which never end.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    connectTimeout:
                      default: 10s
                      description: How long a connection may take to open.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                    requestTimeout:
                      default: 60s
                      description: How long a request may go unanswered.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                batch:
                  default:
                    maxRequestBytes: 2000000
                    commitInterval: 1s
                  type: object
                  description: Request sizes and checkpoints.
                  properties:
                    maxRequestBytes:
                      description: The size that no request to Iggy exceeds. Keep it within Iggy's http.max_request_size.
                      default: 2000000
                      x-kubernetes-validations:
                        - rule: type(self) != string || !isQuantity(self) || !(quantity(self).isLessThan(quantity('65536')) || quantity(self).isGreaterThan(quantity('64000000')))
                          message: the size must be from 65536 to 64000000 bytes
                      minimum: 65536
                      maximum: 64000000
                      maxLength: 24
                      pattern: ^([0-9]{1,16}(?:\.[0-9]{1,3})?)(|k|[MGT]|[KMGT]i)$
                      x-kubernetes-int-or-string: true
                    commitInterval:
                      default: 1s
                      description: How often progress is recorded in Iggy.
                      type: string
                      pattern: ^[1-9][0-9]{0,5}(ms|s|m|h|d)([0-9]{1,6}(ms|s|m|h)){0,4}$
                replicas:
                  default: 1
                  description: The number of workers. The queries are divided among them.
                  type: integer
                  minimum: 0
                  maximum: 256
                suspend:
                  default: false
                  description: Stops the workers. Their progress is kept.
                  type: boolean
                deletionPolicy:
                  default: keepOffsets
                  description: What deleting this resource does to its checkpoints in Iggy. The queries' topics always stay.
                  type: string
                  enum:
                    - keepOffsets
                    - deleteOffsets
                serviceAccountName:
                  description: An existing ServiceAccount for the workers. By default the operator makes <kind>-<name>.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                serviceAccountAnnotations:
                  type: object
                  description: Annotations for the ServiceAccount that the operator makes, such as iam.gke.io/gcp-service-account.
                  maxProperties: 64
                  x-kubernetes-validations:
                    - rule: self.all(key, !key.startsWith('sluice.dev/'))
                      message: keys that begin with sluice.dev/ are the operator's
                  additionalProperties:
                    type: string
                logLevel:
                  description: Of the workers. By default the chart's logLevel.
                  type: string
                  enum:
                    - trace
                    - debug
                    - info
                    - warn
                    - error
                    - fatal
                    - silent
                pod:
                  default:
                    automountServiceAccountToken: false
                  type: object
                  description: Settings for the pods of workers and of Jobs.
                  properties:
                    resources:
                      description: What one worker may use.
                      type: object
                      properties:
                        requests:
                          description: "By default the chart's workers.defaults: 100m of CPU and 256Mi, or the limit if it is lower."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                        limits:
                          description: "By default the chart's workers.defaults: 512Mi, or the request if it is higher, and no limit on CPU."
                          type: object
                          properties:
                            cpu:
                              description: Cores, such as 1 or 500m.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            memory:
                              description: Bytes, such as 512Mi.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                            ephemeral-storage:
                              description: Bytes of local disk. A worker writes only its log.
                              minimum: 0
                              maxLength: 40
                              pattern: ^(\d+(\.\d+)?|\.\d+)(m|k|[MGT]|[KMGT]i)?$
                              x-kubernetes-int-or-string: true
                    labels:
                      type: object
                      description: More labels. They cannot replace the operator's own.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    annotations:
                      type: object
                      description: More annotations.
                      maxProperties: 64
                      x-kubernetes-validations:
                        - rule: self.all(key, !key.startsWith('sluice.dev/'))
                          message: keys that begin with sluice.dev/ are the operator's
                        - rule: self.all(key, !key.startsWith('container.apparmor.security.beta.kubernetes.io/'))
                          message: keys that begin with container.apparmor.security.beta.kubernetes.io/ could lift the confinement of the pod
                      additionalProperties:
                        type: string
                    nodeSelector:
                      description: Labels that a node must have.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                    tolerations:
                      description: Taints that the pods tolerate.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            description: The key of the taint. Without it, every key.
                            type: string
                          operator:
                            description: By default Equal.
                            type: string
                            enum:
                              - Equal
                              - Exists
                          value:
                            description: The value of the taint.
                            type: string
                          effect:
                            description: The effect of the taint. Without it, every effect.
                            type: string
                            enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              - ""
                          tolerationSeconds:
                            description: How long a NoExecute taint is tolerated.
                            type: integer
                    affinity:
                      description: "As in a Pod: see kubectl explain pod.spec.affinity."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    topologySpreadConstraints:
                      description: "As in a Pod: see kubectl explain pod.spec.topologySpreadConstraints."
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    priorityClassName:
                      description: The PriorityClass of the pods.
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    automountServiceAccountToken:
                      default: false
                      description: Whether the pods get a Kubernetes token. Sluice needs none, but a sidecar may.
                      type: boolean
              x-kubernetes-validations:
                - rule: "!(has(self.serviceAccountName) && has(self.serviceAccountAnnotations))"
                  message: "serviceAccountAnnotations is for the account that the operator makes: with serviceAccountName, annotate that account"
                - rule: "!has(self.bigquery.credentials) || !(has(self.bigquery.credentials.file) || has(self.bigquery.credentials.env))"
                  message: "bigquery.credentials.file and .env are for sluice run: in a cluster, use secretRef"
            status:
              type: object
              description: What the operator and the workers have found.
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status speaks of.
                observedAt:
                  type: string
                  format: date-time
                  description: When the operator last wrote this status, which it does at least every 5 minutes. An older one says nothing of the present.
                conditions:
                  type: array
                  description: The state of the resource, as kstatus reads it.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        description: Ready, SchemaValid or Degraded; and, only while true, Reconciling, Stalled or Suspended.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, in one word. The troubleshooting page has a section for each fault.
                      message:
                        type: string
                        description: What is the matter, and what to do about it.
                      observedGeneration:
                        type: integer
                        description: The generation of the spec that it speaks of.
                      lastTransitionTime:
                        type: string
                        description: When its status last changed.
                        format: date-time
                target:
                  type: string
                  description: Where the data goes.
                consumer:
                  type: string
                  description: The name under which offsets are stored in Iggy.
                serviceAccount:
                  type: string
                  description: The ServiceAccount of the workers.
                selector:
                  type: string
                  description: The label selector of the worker pods.
                replicas:
                  type: integer
                  description: Worker pods that exist.
                readyReplicas:
                  type: integer
                  description: Workers that run the present spec, with nothing holding them up.
                workers:
                  type: string
                  description: Ready workers, out of those wanted.
                partitions:
                  type: integer
                  description: Partitions that the workers read.
                lag:
                  type: integer
                  description: Messages that wait in Iggy, or rows that a source has yet to send. Absent unless every worker has said.
                lagSeconds:
                  type: integer
                  description: The age of the oldest message that waits.
                read:
                  type: integer
                  description: Messages read since the workers last started.
                held:
                  type: array
                  description: The partitions that a problem holds, up to 50, those with the most lag first. All others flow.
                  items:
                    type: object
                    required:
                      - topic
                      - partition
                      - reason
                      - lag
                    properties:
                      topic:
                        type: string
                        description: The topic.
                      partition:
                        type: integer
                        description: The partition.
                      reason:
                        type: string
                        description: What holds it. The Ready condition has the details.
                      lag:
                        type: integer
                        description: Its messages that are not stored and visible yet.
                stored:
                  type: integer
                  description: Messages stored since the workers last started.
                skipped:
                  type: integer
                  description: Messages that spec.rows gave no row since the workers last started. Absent while there are none.
                rejected:
                  type: integer
                  description: Messages rejected since the workers last started.
                rejectedByCause:
                  type: object
                  description: The same, by cause.
                  additionalProperties:
                    type: integer
                unknownFields:
                  type: array
                  description: Fields that had no column, up to a limit.
                  items:
                    type: string
                collectedFields:
                  type: object
                  description: "For tables that evolve: how many values of each field went to the extra column since the workers last started, for up to 50 fields."
                  additionalProperties:
                    type: integer
                queries:
                  type: array
                  description: A source's queries, as the workers last reported them.
                  items:
                    type: object
                    required:
                      - name
                      - state
                      - rowsSent
                      - bytesBilled
                    properties:
                      name:
                        type: string
                        description: The name of the query.
                      state:
                        type: string
                        description: Checking, Waiting, Running, Sending, Finished, or Stopped by a fault.
                      rowsSent:
                        type: integer
                        description: Rows in the topic, of the run under way or else of the last.
                      totalRows:
                        description: The rows of that run, once BigQuery has them.
                        type: integer
                      cursor:
                        description: Where the next window begins. Every row below it has been sent.
                        type: string
                      missedRows:
                        description: At most so many rows appeared too late to be sent.
                        type: integer
                      nullCursorRows:
                        description: The rows that are not sent because their cursor is NULL.
                        type: integer
                      bytesBilled:
                        type: number
                        description: What all of its jobs have billed.
                      jobId:
                        description: The job under way.
                        type: string
                      nextRunAt:
                        description: When a waiting query starts its next job.
                        type: string
                notices:
                  type: array
                  description: What is worth knowing, but holds nothing up.
                  items:
                    type: string
                scale:
                  type: object
                  required:
                    - replicas
                  description: The number of workers, where that is not simply spec.replicas.
                  properties:
                    replicas:
                      type: integer
                      description: The workers that are wanted, by spec.autoscaling or else by spec.replicas.
                    limit:
                      description: Present while the cluster has no room for them all.
                      type: object
                      required:
                        - replicas
                        - cause
                        - generation
                        - until
                      properties:
                        replicas:
                          type: integer
                          description: The workers that run instead, and cover all the partitions.
                        cause:
                          type: string
                          description: Why the cluster took no more.
                        generation:
                          type: integer
                          description: The generation of the spec that it holds for.
                        until:
                          type: string
                          format: date-time
                          description: When more workers are tried again.
                replay:
                  type: object
                  required:
                    - id
                    - to
                    - time
                    - outcome
                  description: The last request in spec.replay that has been settled.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                    earlier:
                      description: For each topic, where its partitions would have gone on, as PARTITION:OFFSET. Absent past some 300 partitions.
                      type: object
                      additionalProperties:
                        type: string
                    outcome:
                      type: string
                      enum:
                        - Done
                        - Skipped
                      description: Done, or Skipped if the resource was created with the request in it.
                replayDryRun:
                  type: object
                  required:
                    - id
                    - to
                    - time
                  description: What the last request with dryRun would do.
                  properties:
                    id:
                      type: string
                      minLength: 1
                      maxLength: 100
                      description: Any text, such as the date. Each id runs once.
                    to:
                      description: "Where reading resumes: earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous, which is where it was before the last replay."
                      x-kubernetes-validations:
                        - rule: "type(self) != string || !self.contains(':') || timestamp(self.matches('T[^ ]*(Z|[+-]..:..)$') ? self : self.substring(0, 10) + 'T' + self.substring(11, 19) + 'Z') >= timestamp('1970-01-01T00:00:00Z')"
                          message: the time must exist, and be in 1970 or later
                      minimum: 0
                      maxLength: 40
                      pattern: ^(earliest|latest|previous|\d{1,20}|\d{4}-\d{2}-\d{2}[T ]\d{2}:\d{2}:\d{2}(\.\d{1,9})? ?(Z|UTC|[+-]([01]\d|2[0-3])(:?[0-5]\d)?))$
                      x-kubernetes-int-or-string: true
                    topic:
                      description: One of the topics that the sink reads. By default all of them.
                      type: string
                      minLength: 1
                      maxLength: 255
                    partition:
                      description: One partition. By default all of them.
                      type: integer
                      minimum: 0
                      maximum: 1000000
                    time:
                      type: string
                      format: date-time
                      description: When it was settled.
                    repeated:
                      type: integer
                      description: Messages that are stored again.
                    skipped:
                      type: integer
                      description: Messages that are passed over without having been stored.
                replayIds:
                  type: array
                  description: The ids of the last 100 requests, none of which runs again.
                  items:
                    type: string
                redrive:
                  type: object
                  required:
                    - request
                    - finished
                  description: The last redrive that the workers have taken up.
                  properties:
                    request:
                      type: string
                      description: The value of spec.rejected.redrive, or the time of a request by command.
                    finished:
                      type: boolean
                      description: Whether all of its dead letters have been fed to the sink.
                    stored:
                      description: The letters of the latest redrive that were stored.
                      type: integer
                    rejected:
                      description: Those that were rejected again.
                      type: integer
                deadLetters:
                  type: object
                  required:
                    - waiting
                    - causes
                  description: The dead letters that wait, as the workers last reported them.
                  properties:
                    waiting:
                      type: integer
                      description: Letters that have been neither redriven nor discarded.
                    oldest:
                      description: When the oldest of them was rejected.
                      type: string
                    causes:
                      type: object
                      description: The same letters, by cause.
                      additionalProperties:
                        type: integer
              default:
                observedGeneration: -1
{{- end }}
