openapi: 3.0.3
info:
  title: rackconsole API
  version: '1'
  description: 'Send `Authorization: Bearer TOKEN`. Racks and nodes go by name, percent-encoded.'
paths:
  /api/v1/audit/:
    get:
      operationId: audit_list
      description: Needs the operator role.
      summary: List who did what, and why
      parameters:
      - name: action
        in: query
        description: Action
        schema:
          type: string
      - name: actor
        in: query
        description: Who
        schema:
          type: string
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: kind
        in: query
        description: Kind
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      - name: search
        in: query
        description: Search
        schema:
          type: string
      - name: since
        in: query
        description: From (UTC)
        schema:
          type: string
          format: date-time
      - name: subject
        in: query
        description: Name or id
        schema:
          type: string
      - name: until
        in: query
        description: Until (UTC)
        schema:
          type: string
          format: date-time
      tags:
      - audit
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
          description: ''
  /api/v1/cluster/:
    get:
      operationId: cluster_retrieve
      description: Needs the viewer role.
      summary: Get the backend's status
      tags:
      - cluster
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Cluster'
          description: ''
  /api/v1/cluster/jobs/:
    get:
      operationId: cluster_jobs_retrieve
      description: Needs the viewer role.
      summary: List other people's jobs on the cluster
      tags:
      - cluster
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OtherJobList'
          description: ''
  /api/v1/defrag-plans/:
    get:
      operationId: defrag_plans_list
      description: Needs the viewer role.
      summary: List plans
      parameters:
      - in: query
        name: automatic
        schema:
          type: boolean
        description: The scheduler made it and started it.
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - started_at
          - -started_at
          - ended_at
          - -ended_at
          default: -id
      - in: query
        name: ran
        schema:
          type: boolean
        description: It was started.
      - in: query
        name: state
        schema:
          enum:
          - proposed
          - running
          - done
          - aborted
          type: string
          x-spec-enum-id: 7fe9f61395731404
          minLength: 1
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedPlanList'
          description: ''
    post:
      operationId: defrag_plans_create
      description: Needs the operator role. Stores a plan, which moves nothing until
        it is applied.
      summary: Propose a plan
      tags:
      - defrag-plans
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PlanRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Plan'
          description: ''
  /api/v1/defrag-plans/{id}/:
    get:
      operationId: defrag_plans_retrieve
      description: Needs the viewer role.
      summary: Get a plan
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Plan'
          description: ''
  /api/v1/defrag-plans/{id}/abort/:
    post:
      operationId: defrag_plans_abort_create
      description: Needs the operator role.
      summary: Have a plan stop no more jobs
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Plan'
          description: ''
  /api/v1/defrag-plans/{id}/affected/:
    get:
      operationId: defrag_plans_affected_retrieve
      description: Needs the viewer role.
      summary: List whose work it costs
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AffectedTeamList'
          description: ''
  /api/v1/defrag-plans/{id}/apply/:
    post:
      operationId: defrag_plans_apply_create
      description: Needs the operator role. Starts the plan's moves. A plan that is
        out of date gets 409.
      summary: Apply a plan
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Plan'
          description: ''
  /api/v1/defrag-plans/{id}/racks/:
    get:
      operationId: defrag_plans_racks_retrieve
      description: Needs the viewer role.
      summary: List the racks that it touches, before and after
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PlanRackList'
          description: ''
  /api/v1/defrag-plans/record/:
    get:
      operationId: defrag_plans_record_retrieve
      description: Needs the viewer role.
      summary: See how well plans have kept their promises
      tags:
      - defrag-plans
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TrackRecord'
          description: ''
  /api/v1/fleet/:
    get:
      operationId: fleet_retrieve
      description: Needs the viewer role.
      summary: Get the fleet's usable ratio and fragmentation
      parameters:
      - in: query
        name: gpu_type
        schema:
          type: string
          minLength: 1
          default: ''
          maxLength: 200
        description: Only the racks of this GPU type.
      - in: query
        name: slice
        schema:
          type: integer
          maximum: 100000
          minimum: 1
        description: In nodes. By default, the fleet's or the GPU type's own.
      tags:
      - fleet
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Fleet'
          description: ''
  /api/v1/fleet/advice/:
    get:
      operationId: fleet_advice_retrieve
      description: Needs the viewer role.
      summary: Compare slice sizes
      parameters:
      - in: query
        name: racks
        schema:
          type: integer
        description: Ask about a fleet of this many racks.
      - in: query
        name: unavailability
        schema:
          type: number
          format: double
        description: The share of nodes down, from 0 to 1.
      tags:
      - fleet
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Advice'
          description: ''
  /api/v1/fleet/aliases/:
    get:
      operationId: fleet_aliases_retrieve
      description: Needs the viewer role. Other answers give a rack by its name. This
        measures nothing, so it is cheaper than `racks/`.
      summary: List the racks that have an alias
      tags:
      - fleet
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AliasList'
          description: ''
  /api/v1/fleet/attention/:
    get:
      operationId: fleet_attention_retrieve
      description: Needs the viewer role. Lists the first few of each kind, then an
        item that counts the rest, as the fleet page does.
      summary: List what needs attention, the gravest first
      tags:
      - fleet
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AttentionList'
          description: ''
  /api/v1/fleet/import/:
    post:
      operationId: fleet_import_create
      description: Needs the admin role. The file is the body, under any content type.
        It describes the whole fleet, and is applied whole or not at all. Nodes that
        it leaves out are retired, and come back with their health, holds and history
        if a later file names them. It gets 409 if it would drop, re-rack or resize
        a node that a job is using, or if the backend is not `local`.
      summary: Import a fleet file
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      - in: query
        name: gpus_per_node
        schema:
          type: integer
        description: By default the file's, else the fleet's, else 4.
      tags:
      - fleet
      requestBody:
        content:
          text/plain:
            schema:
              type: string
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Changes'
          description: ''
  /api/v1/fleet/potential/:
    get:
      operationId: fleet_potential_retrieve
      description: Needs the viewer role.
      summary: Count the slices that would fit after defragmentation
      parameters:
      - in: query
        name: gpu_type
        schema:
          type: string
          minLength: 1
          default: ''
          maxLength: 200
        description: Only the racks of this GPU type.
      - in: query
        name: slice
        schema:
          type: integer
          maximum: 100000
          minimum: 1
        description: In nodes. By default, the fleet's or the GPU type's own.
      tags:
      - fleet
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Potential'
          description: ''
  /api/v1/health/alertmanager/:
    post:
      operationId: health_alertmanager_create
      description: Needs the reporter role.
      summary: Take alerts from Alertmanager
      tags:
      - health
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AlertsRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AlertTally'
          description: ''
  /api/v1/health/brake/:
    get:
      operationId: health_brake_retrieve
      description: Needs the viewer role.
      summary: See whether health may act by itself
      tags:
      - health
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Brake'
          description: ''
  /api/v1/health/brake/reset/:
    post:
      operationId: health_brake_reset_create
      description: Needs the admin role.
      summary: Reset the brake
      tags:
      - health
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReasonRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Brake'
          description: ''
  /api/v1/health/events/:
    post:
      operationId: health_events_create
      description: Needs the reporter role.
      summary: Report health events, or a kernel log
      parameters:
      - in: query
        name: node
        schema:
          type: string
          minLength: 1
        description: The body is this node's kernel log.
      tags:
      - health
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EventsRequest'
          text/plain:
            schema:
              type: string
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Tally'
          description: ''
  /api/v1/health/signals/:
    get:
      operationId: health_signals_list
      description: Needs the viewer role.
      summary: List signals, and what came of each
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - in: query
        name: incident
        schema:
          type: integer
          minimum: 1
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: query
        name: node
        schema:
          type: string
          minLength: 1
        description: Its name.
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - at
          - -at
          default: -id
      - in: query
        name: outcome
        schema:
          enum:
          - waiting
          - acted
          - noted
          - cleared
          - late
          - unknown_node
          type: string
          x-spec-enum-id: e94403a04d9f43e2
          minLength: 1
      tags:
      - health
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedSignalList'
          description: ''
  /api/v1/health/xids/:
    get:
      operationId: health_xids_list
      description: Needs the viewer role.
      summary: List the Xid rules
      tags:
      - health
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/XidList'
          description: ''
  /api/v1/health/xids/{xid}/:
    get:
      operationId: health_xids_retrieve
      description: Needs the viewer role.
      summary: Get an Xid's rule
      parameters:
      - in: path
        name: xid
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - health
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Xid'
          description: ''
    put:
      operationId: health_xids_update
      description: Needs the admin role.
      summary: Set an Xid's rule
      parameters:
      - in: path
        name: xid
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - health
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/XidRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Xid'
          description: ''
  /api/v1/holds/:
    get:
      operationId: holds_list
      description: Needs the viewer role.
      summary: List holds, maintenance windows and reservations
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: query
        name: node
        schema:
          type: string
          minLength: 1
        description: Its name.
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - starts_at
          - -starts_at
          - ends_at
          - -ends_at
          default: -id
      - in: query
        name: owner
        schema:
          type: string
          minLength: 1
      - in: query
        name: rack
        schema:
          type: string
          minLength: 1
        description: On it, or on its nodes.
      - in: query
        name: standing
        schema:
          type: boolean
          default: true
        description: False for those released or over.
      - in: query
        name: team
        schema:
          type: string
          minLength: 1
        description: Its name.
      tags:
      - holds
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedHoldList'
          description: ''
  /api/v1/holds/{id}/:
    get:
      operationId: holds_retrieve
      description: Needs the viewer role.
      summary: Get a hold
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - holds
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Hold'
          description: ''
  /api/v1/holds/{id}/release/:
    post:
      operationId: holds_release_create
      description: Needs the operator role.
      summary: Release a hold
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - holds
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReasonRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Hold'
          description: ''
  /api/v1/incidents/:
    get:
      operationId: incidents_list
      description: Needs the viewer role.
      summary: List incidents
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: query
        name: node
        schema:
          type: string
          minLength: 1
        description: Its name.
      - in: query
        name: open
        schema:
          type: boolean
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - opened_at
          - -opened_at
          - ended_at
          - -ended_at
          default: -id
      - in: query
        name: rack
        schema:
          type: string
          minLength: 1
        description: Its name or alias.
      tags:
      - incidents
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedIncidentList'
          description: ''
  /api/v1/incidents/{id}/:
    get:
      operationId: incidents_retrieve
      description: Needs the viewer role.
      summary: Get an incident
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - incidents
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Incident'
          description: ''
  /api/v1/incidents/{id}/notes/:
    post:
      operationId: incidents_notes_create
      description: Needs the operator role.
      summary: Add a note to it
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - incidents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NoteRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Note'
          description: ''
  /api/v1/incidents/{id}/ticket/:
    post:
      operationId: incidents_ticket_create
      description: Needs the operator role.
      summary: Link it to a ticket
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - incidents
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TicketRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Incident'
          description: ''
  /api/v1/jobs/:
    get:
      operationId: jobs_list
      description: Needs the viewer role.
      summary: List jobs
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: find
        in: query
        description: An id, or part of a name or of an owner's name.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - name: mine
        in: query
        description: Submitted by the caller.
        schema:
          type: boolean
      - name: movable
        in: query
        description: It may be stopped and placed again.
        schema:
          type: boolean
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - submitted_at
          - -submitted_at
          - finished_at
          - -finished_at
          - priority
          - -priority
          - gpus
          - -gpus
          - name
          - -name
          default: -id
      - name: origin
        in: query
        description: Without it, observed jobs are left out.
        schema:
          type: string
          enum:
          - console
          - steered
          - observed
          - all
      - name: owner
        in: query
        description: A user's name, here or on the cluster.
        schema:
          type: string
      - name: preemptible
        in: query
        description: It gives way to other jobs.
        schema:
          type: boolean
      - name: rack
        in: query
        description: The name or alias of a rack where it has nodes now.
        schema:
          type: string
      - name: state
        in: query
        description: Or any that is unfinished.
        schema:
          type: string
          enum:
          - unfinished
          - queued
          - starting
          - running
          - stopping
          - succeeded
          - failed
          - cancelled
          - ended
      - name: team
        in: query
        description: A team's name.
        schema:
          type: string
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedJobList'
          description: ''
    post:
      operationId: jobs_create
      description: Needs the submitter role. Queues the job. A dry run answers 200,
        with where the job would start or why it would wait.
      summary: Submit a job
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: The same request with the same key gives the same job. Another
          request gets 409.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Outlook'
          description: ''
        '201':
          headers:
            Idempotent-Replayed:
              schema:
                type: boolean
              description: An earlier request made the job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
  /api/v1/jobs/{job_id}/checkpoint/:
    post:
      operationId: jobs_checkpoint_create
      summary: Say that the job has saved a checkpoint
      parameters:
      - in: path
        name: job_id
        schema:
          type: integer
        required: true
      tags:
      - jobs
      security:
      - jobToken: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '204':
          description: No response body
  /api/v1/jobs/{job_id}/heartbeat/:
    post:
      operationId: jobs_heartbeat_create
      summary: Say that the job is making progress
      parameters:
      - in: path
        name: job_id
        schema:
          type: integer
        required: true
      tags:
      - jobs
      security:
      - jobToken: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '204':
          description: No response body
  /api/v1/jobs/{id}/:
    get:
      operationId: jobs_retrieve
      description: Needs the viewer role.
      summary: Get a job
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
    patch:
      operationId: jobs_partial_update
      description: Needs the submitter role. Only its team and operators may change
        it.
      summary: Change a job's priority, or whether it is movable
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedJobChangeRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
  /api/v1/jobs/{id}/cancel/:
    post:
      operationId: jobs_cancel_create
      description: Needs the submitter role. Only its team and operators may cancel
        it. Asking twice is harmless.
      summary: Cancel a job
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReasonRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
  /api/v1/jobs/{id}/failure/:
    get:
      operationId: jobs_failure_retrieve
      description: Needs the viewer role. Looks in the latest attempt by default,
        or else the one before. Only for its team and operators.
      summary: Find the rank that failed first
      parameters:
      - in: query
        name: attempt
        schema:
          type: integer
          minimum: 1
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FirstFailure'
          description: ''
  /api/v1/jobs/{id}/history/:
    get:
      operationId: jobs_history_list
      description: Needs the viewer role.
      summary: List what happened to it
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
          description: ''
  /api/v1/jobs/{id}/logs/:
    get:
      operationId: jobs_logs_retrieve
      description: Needs the viewer role. Only its team and operators may read it.
        To follow, ask again with `launch` and `next_offset`.
      summary: Read part of a rank's log
      parameters:
      - in: query
        name: attempt
        schema:
          type: integer
          minimum: 1
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      - in: query
        name: launch
        schema:
          type: integer
          minimum: 1
        description: A replaced rank has several in an attempt. By default the last.
      - in: query
        name: offset
        schema:
          type: integer
          maximum: 9007199254740992
          minimum: -9007199254740992
          default: 0
        description: In bytes; from the end if negative.
      - in: query
        name: rank
        schema:
          type: integer
          minimum: 0
          default: 0
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Log'
          description: ''
  /api/v1/jobs/{id}/logs/download/:
    get:
      operationId: jobs_logs_download_retrieve
      description: Needs the viewer role. Gives the logs of all the rank's launches
        in order. Only its team and operators may read them.
      summary: Download a rank's whole log
      parameters:
      - in: query
        name: attempt
        schema:
          type: integer
          minimum: 1
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      - in: query
        name: rank
        schema:
          type: integer
          minimum: 0
          default: 0
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            text/plain:
              schema:
                type: string
          description: ''
  /api/v1/jobs/{id}/resubmit/:
    post:
      operationId: jobs_resubmit_create
      description: Needs the submitter role. The body has what to change. Only for
        its team and operators. A new size resets `slice_nodes`.
      summary: Submit a copy of a job
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          minLength: 1
          maxLength: 255
        description: The same request with the same key gives the same job. Another
          request gets 409.
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Outlook'
          description: ''
        '201':
          headers:
            Idempotent-Replayed:
              schema:
                type: boolean
              description: An earlier request made the job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
          description: ''
  /api/v1/jobs/{id}/timeline/:
    get:
      operationId: jobs_timeline_retrieve
      description: Needs the viewer role.
      summary: See where its time went, and the work that it lost
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - jobs
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Timeline'
          description: ''
  /api/v1/loops/:
    get:
      operationId: loops_retrieve
      description: Needs the operator role.
      summary: List the background loops, and when each last ran
      tags:
      - loops
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LoopList'
          description: ''
  /api/v1/me/:
    get:
      operationId: me_retrieve
      description: Needs the viewer role.
      summary: Who the caller is
      tags:
      - me
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
  /api/v1/nodes/:
    get:
      operationId: nodes_list
      description: Needs the viewer role.
      summary: List nodes
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - in: query
        name: health
        schema:
          enum:
          - healthy
          - suspect
          - unknown
          - failed
          type: string
          x-spec-enum-id: b3cb12c84b01a950
          minLength: 1
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 1000
      - in: query
        name: needs_repair
        schema:
          type: boolean
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - name
          - -name
          default: id
      - in: query
        name: rack
        schema:
          type: string
          minLength: 1
        description: Its name or alias.
      tags:
      - nodes
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedNodeList'
          description: ''
  /api/v1/nodes/{name}/:
    get:
      operationId: nodes_retrieve
      description: Needs the viewer role.
      summary: Get a node
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
  /api/v1/nodes/{name}/drain/:
    post:
      operationId: nodes_drain_create
      description: Needs the operator role. Holds it and moves its movable jobs away.
        A dry run answers 200, with what becomes of each job.
      summary: Clear it for maintenance
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DrainRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AffectedJobs'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drain'
          description: ''
  /api/v1/nodes/{name}/fail/:
    post:
      operationId: nodes_fail_create
      description: Needs the operator role.
      summary: Mark it failed
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReasonRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
  /api/v1/nodes/{name}/fail-preview/:
    post:
      operationId: nodes_fail_preview_create
      description: Needs the operator role.
      summary: Say what marking it failed would do
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
  /api/v1/nodes/{name}/gpus/:
    get:
      operationId: nodes_gpus_retrieve
      description: Needs the viewer role.
      summary: List its GPUs, with the class and owner of each
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      - in: query
        name: slice
        schema:
          type: integer
          maximum: 100000
          minimum: 1
        description: In nodes. By default, the fleet's or the GPU type's own.
      tags:
      - nodes
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GpuList'
          description: ''
  /api/v1/nodes/{name}/history/:
    get:
      operationId: nodes_history_list
      description: Needs the viewer role.
      summary: List what happened to it
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - nodes
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
          description: ''
  /api/v1/nodes/{name}/hold/:
    post:
      operationId: nodes_hold_create
      description: Needs the operator role. A dry run answers 200, with what would
        become of each job.
      summary: Keep new work off it, or reserve it for a team
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HoldRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewHold'
          description: ''
  /api/v1/nodes/{name}/launches/:
    get:
      operationId: nodes_launches_list
      description: Needs the viewer role.
      summary: List the ranks that have run on it
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - nodes
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedLaunchList'
          description: ''
  /api/v1/nodes/{name}/release/:
    post:
      operationId: nodes_release_create
      description: Needs the operator role.
      summary: Release a hold on it
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReleaseRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
  /api/v1/nodes/{name}/repair/:
    post:
      operationId: nodes_repair_create
      description: Needs the operator role.
      summary: Mark it repaired
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - nodes
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RepairRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Node'
          description: ''
  /api/v1/policy/:
    get:
      operationId: policy_retrieve
      description: Needs the viewer role.
      summary: Get the scheduling settings
      tags:
      - policy
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
          description: ''
    patch:
      operationId: policy_partial_update
      description: Needs the admin role.
      summary: Change settings, or pause and resume
      tags:
      - policy
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedPolicyRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Policy'
          description: ''
  /api/v1/profiles/:
    get:
      operationId: profiles_list
      description: Needs the operator role.
      summary: List profiles
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 1000
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - name
          - -name
          default: id
      tags:
      - profiles
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedProfileList'
          description: ''
    post:
      operationId: profiles_create
      description: Needs the admin role.
      summary: Add a profile
      tags:
      - profiles
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProfileRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profile'
          description: ''
  /api/v1/profiles/{name}/:
    get:
      operationId: profiles_retrieve
      description: Needs the operator role.
      summary: Get a profile
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - profiles
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profile'
          description: ''
    put:
      operationId: profiles_update
      description: Needs the admin role.
      summary: Replace a profile
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - profiles
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProfileRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profile'
          description: ''
    patch:
      operationId: profiles_partial_update
      description: Needs the admin role.
      summary: Change a profile
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - profiles
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedProfileRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Profile'
          description: ''
  /api/v1/racks/:
    get:
      operationId: racks_list
      description: Needs the viewer role.
      summary: List racks, with their figures
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - in: query
        name: find
        schema:
          type: string
          minLength: 1
          maxLength: 200
        description: Its name, alias or spine, or a node, job or team in it, or `job
          3`. Text that is nothing's whole name matches any part of one.
      - in: query
        name: gpu_type
        schema:
          type: string
          minLength: 1
          default: ''
          maxLength: 200
        description: Only the racks of this GPU type.
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 1000
      - in: query
        name: only
        schema:
          enum:
          - fragmented
          - open
          - failed
          - held
          type: string
          x-spec-enum-id: c40d45cbd5797fba
          minLength: 1
        description: An open one has room for a slice.
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          - name
          - -name
          - usable_ratio
          - -usable_ratio
          - fragmentation
          - -fragmentation
          - idle_nodes
          - -idle_nodes
          - slices
          - -slices
          default: id
      - in: query
        name: slice
        schema:
          type: integer
          maximum: 100000
          minimum: 1
        description: In nodes. By default, the fleet's or the GPU type's own.
      tags:
      - racks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedRackList'
          description: ''
  /api/v1/racks/{name}/:
    get:
      operationId: racks_retrieve
      description: Needs the viewer role.
      summary: Get a rack
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      - in: query
        name: slice
        schema:
          type: integer
          maximum: 100000
          minimum: 1
        description: In nodes. By default, the fleet's or the GPU type's own.
      tags:
      - racks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rack'
          description: ''
  /api/v1/racks/{name}/alias/:
    post:
      operationId: racks_alias_create
      description: Needs the operator role. An alias must be unlike every other rack's
        name and alias. Routes take it in place of the name.
      summary: Set or clear its alias
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rack'
          description: ''
  /api/v1/racks/{name}/drain/:
    post:
      operationId: racks_drain_create
      description: Needs the operator role. Holds it and moves its movable jobs away.
        A dry run answers 200, with what becomes of each job.
      summary: Clear it for maintenance
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DrainRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AffectedJobs'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Drain'
          description: ''
  /api/v1/racks/{name}/fail/:
    post:
      operationId: racks_fail_create
      description: Needs the operator role.
      summary: Mark it failed
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReasonRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rack'
          description: ''
  /api/v1/racks/{name}/fail-preview/:
    post:
      operationId: racks_fail_preview_create
      description: Needs the operator role.
      summary: Say what marking it failed would do
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
  /api/v1/racks/{name}/history/:
    get:
      operationId: racks_history_list
      description: Needs the viewer role.
      summary: List what happened to it and its nodes
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - racks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedEventList'
          description: ''
  /api/v1/racks/{name}/hold/:
    post:
      operationId: racks_hold_create
      description: Needs the operator role. A dry run answers 200, with what would
        become of each job.
      summary: Keep new work off it, or reserve it for a team
      parameters:
      - in: query
        name: dry_run
        schema:
          type: boolean
          default: false
        description: Say what would happen, and change nothing.
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HoldRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
          description: ''
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewHold'
          description: ''
  /api/v1/racks/{name}/release/:
    post:
      operationId: racks_release_create
      description: Needs the operator role.
      summary: Release a hold on it
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReleaseRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rack'
          description: ''
  /api/v1/racks/{name}/repair/:
    post:
      operationId: racks_repair_create
      description: Needs the operator role.
      summary: Mark it repaired
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/RepairRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Rack'
          description: ''
  /api/v1/racks/{name}/spares/:
    get:
      operationId: racks_spares_retrieve
      description: Needs the viewer role.
      summary: Get its spares, idle and lent
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - racks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Spares'
          description: ''
  /api/v1/replays/:
    get:
      operationId: replays_list
      description: Needs the viewer role.
      summary: List replays
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - replays
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedReplayList'
          description: ''
    post:
      operationId: replays_create
      description: Needs the operator role. Starts a replay of the cluster's own jobs
        and faults. While another runs, it answers 409.
      summary: Ask what steering would have gained
      tags:
      - replays
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReplayRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Replay'
          description: ''
  /api/v1/replays/{id}/:
    get:
      operationId: replays_retrieve
      description: Needs the viewer role.
      summary: Get a replay
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - replays
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Replay'
          description: ''
  /api/v1/replays/{id}/report/:
    get:
      operationId: replays_report_retrieve
      description: Needs the viewer role.
      summary: Download its report
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - replays
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            text/html:
              schema:
                type: string
          description: ''
  /api/v1/reports/:
    get:
      operationId: reports_retrieve
      description: Needs the viewer role. Answers 409 if no history has been recorded
        in the period.
      summary: Get a period's GPU-hours and waits
      parameters:
      - in: query
        name: first_day
        schema:
          type: string
          format: date
        description: In UTC. It takes the place of `period`.
      - in: query
        name: gpu_type
        schema:
          type: string
          minLength: 1
          default: ''
          maxLength: 200
        description: Only the racks of this GPU type.
      - in: query
        name: last_day
        schema:
          type: string
          format: date
        description: Included. Without it, up to now.
      - in: query
        name: period
        schema:
          enum:
          - day
          - week
          - month
          - year
          - all
          - last-week
          - last-month
          type: string
          x-spec-enum-id: a36a986f19f13ae4
          default: week
          minLength: 1
      tags:
      - reports
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Report'
          description: ''
  /api/v1/reports/tables/{table}/:
    get:
      operationId: reports_tables_retrieve
      description: Needs the viewer role.
      summary: Download one of a report's tables
      parameters:
      - in: query
        name: first_day
        schema:
          type: string
          format: date
        description: In UTC. It takes the place of `period`.
      - in: query
        name: gpu_type
        schema:
          type: string
          minLength: 1
          default: ''
          maxLength: 200
        description: Only the racks of this GPU type.
      - in: query
        name: last_day
        schema:
          type: string
          format: date
        description: Included. Without it, up to now.
      - in: query
        name: period
        schema:
          enum:
          - day
          - week
          - month
          - year
          - all
          - last-week
          - last-month
          type: string
          x-spec-enum-id: a36a986f19f13ae4
          default: week
          minLength: 1
      - in: path
        name: table
        schema:
          type: string
          enum:
          - fleet
          - idle-jobs
          - racks
          - racks-over-time
          - teams
          - totals
          - users
          - waits
        required: true
      tags:
      - reports
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            text/csv:
              schema:
                type: string
          description: ''
  /api/v1/reports/trend/:
    get:
      operationId: reports_trend_retrieve
      description: Needs the viewer role.
      summary: Get the last day's figures, of the fleet or a rack
      parameters:
      - in: query
        name: gpu_type
        schema:
          type: string
          minLength: 1
          default: ''
          maxLength: 200
        description: Only the racks of this GPU type.
      - in: query
        name: rack
        schema:
          type: string
          minLength: 1
        description: Its name or alias.
      tags:
      - reports
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PointList'
          description: ''
  /api/v1/teams/:
    get:
      operationId: teams_list
      description: Needs the viewer role.
      summary: List teams
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 1000
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: id
      tags:
      - teams
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTeamList'
          description: ''
    post:
      operationId: teams_create
      description: Needs the admin role.
      summary: Add a team
      tags:
      - teams
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TeamRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Team'
          description: ''
  /api/v1/teams/{name}/:
    get:
      operationId: teams_retrieve
      description: Needs the viewer role.
      summary: Get a team
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - teams
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Team'
          description: ''
    patch:
      operationId: teams_partial_update
      description: Needs the admin role.
      summary: Change a team's limits
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[^\x00]+$
        required: true
      tags:
      - teams
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedTeamChangeRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Team'
          description: ''
  /api/v1/tokens/:
    get:
      operationId: tokens_list
      description: Needs the viewer role.
      summary: List tokens
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - tokens
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedTokenList'
          description: ''
    post:
      operationId: tokens_create
      description: Needs the viewer role.
      summary: Make a token
      tags:
      - tokens
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TokenRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewToken'
          description: ''
  /api/v1/tokens/{id}/:
    get:
      operationId: tokens_retrieve
      description: Needs the viewer role.
      summary: Get a token
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - tokens
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Token'
          description: ''
    delete:
      operationId: tokens_destroy
      description: Needs the viewer role.
      summary: Revoke a token
      parameters:
      - in: path
        name: id
        schema:
          type: integer
          minimum: 0
        required: true
      tags:
      - tokens
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '204':
          description: No response body
  /api/v1/users/:
    get:
      operationId: users_list
      description: Needs the admin role.
      summary: List users
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 1000
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: id
      tags:
      - users
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedUserList'
          description: ''
    post:
      operationId: users_create
      description: Needs the admin role.
      summary: Add a user
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/UserRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
  /api/v1/users/{username}/:
    get:
      operationId: users_retrieve
      description: Needs the admin role.
      summary: Get a user
      parameters:
      - in: path
        name: username
        schema:
          type: string
          pattern: ^[-\w.@+]+$
        required: true
      tags:
      - users
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
    patch:
      operationId: users_partial_update
      description: Needs the admin role.
      summary: Change a user
      parameters:
      - in: path
        name: username
        schema:
          type: string
          pattern: ^[-\w.@+]+$
        required: true
      tags:
      - users
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedUserChangeRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/User'
          description: ''
  /api/v1/webhooks/:
    get:
      operationId: webhooks_list
      description: Needs the admin role.
      summary: List webhooks
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 1000
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: id
      tags:
      - webhooks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedWebhookList'
          description: ''
    post:
      operationId: webhooks_create
      description: Needs the admin role.
      summary: Add a webhook
      tags:
      - webhooks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookRequest'
        required: true
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '201':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
  /api/v1/webhooks/{name}/:
    get:
      operationId: webhooks_retrieve
      description: Needs the admin role.
      summary: Get a webhook
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - webhooks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
    patch:
      operationId: webhooks_partial_update
      description: Needs the admin role.
      summary: Change a webhook, and retry it at once
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - webhooks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PatchedWebhookRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
    delete:
      operationId: webhooks_destroy
      description: Needs the admin role.
      summary: Delete a webhook
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - webhooks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '204':
          description: No response body
  /api/v1/webhooks/{name}/deliveries/:
    get:
      operationId: webhooks_deliveries_list
      description: Needs the admin role.
      summary: List a webhook's deliveries
      parameters:
      - name: cursor
        in: query
        description: As `next` or `previous` has it.
        schema:
          type: string
      - name: limit
        in: query
        description: Rows on a page. More than 1,000 gives that many.
        schema:
          type: integer
          minimum: 1
          default: 100
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      - name: ordering
        in: query
        description: With a minus, highest first. Ties go by id.
        schema:
          type: string
          enum:
          - id
          - -id
          default: -id
      tags:
      - webhooks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PaginatedDeliveryList'
          description: ''
  /api/v1/webhooks/{name}/dismiss/:
    post:
      operationId: webhooks_dismiss_create
      description: Needs the admin role.
      summary: Dismiss the undelivered events
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - webhooks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
  /api/v1/webhooks/{name}/resend/:
    post:
      operationId: webhooks_resend_create
      description: Needs the admin role.
      summary: Send events again
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - webhooks
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ResendRequest'
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '200':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
          description: ''
  /api/v1/webhooks/{name}/test/:
    post:
      operationId: webhooks_test_create
      description: Needs the admin role.
      summary: Queue a test
      parameters:
      - in: path
        name: name
        schema:
          type: string
          pattern: ^[-\w]+$
        required: true
      tags:
      - webhooks
      security:
      - token: []
      responses:
        '400':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The input is wrong.
        '401':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The token is missing or wrong.
        '403':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The caller's role or team does not allow it.
        '404':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: There is no such thing.
        '409':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: It does not suit the present state.
        '429':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: Too many requests. See `Retry-After`.
        '503':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The database is down.
        '413':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is too large.
        '415':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Error'
          description: The body is not JSON.
        '202':
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
          description: ''
components:
  schemas:
    Activity:
      type: object
      properties:
        status:
          enum:
          - active
          - idle
          - shared
          - unknown
          type: string
          x-spec-enum-id: a622a61a98f08530
          description: '`active`: At least one of its GPUs is working. `idle`: All
            its GPUs were measured, and none is working. `shared`: It shares a node,
            and the readings do not say whose GPU is whose. `unknown`: There is no
            recent reading for some or all of its GPUs.'
        percent:
          type: number
          format: double
          nullable: true
          description: The latest mean of its measured GPUs.
        idle_since:
          type: string
          format: date-time
          nullable: true
        measured_gpu_hours:
          type: number
          format: double
          description: Over its life.
        idle_gpu_hours:
          type: number
          format: double
          description: The part of those in which a GPU did nothing.
      required:
      - idle_gpu_hours
      - idle_since
      - measured_gpu_hours
      - percent
      - status
    Advice:
      type: object
      properties:
        racks:
          type: integer
        unavailability:
          type: number
          format: double
        verdict:
          type: string
        sizes:
          type: array
          items:
            $ref: '#/components/schemas/SliceSize'
        basis:
          enum:
          - given
          - measured
          - assumed
          type: string
          x-spec-enum-id: e510e1c22a7e50fa
          description: Where `unavailability` comes from.
        measured_days:
          type: number
          format: double
          nullable: true
          readOnly: true
          description: Null unless the basis is measured.
        history:
          $ref: '#/components/schemas/Measured'
        installed_gpus:
          type: integer
        break_even:
          type: number
          format: double
          nullable: true
          description: Below it, whole racks win.
        unavailabilities:
          type: array
          items:
            type: number
            format: double
        curves:
          type: object
          additionalProperties:
            type: array
            items:
              type: number
              format: double
          description: By slice size, the usable GPUs at each of `unavailabilities`.
      required:
      - basis
      - break_even
      - curves
      - history
      - installed_gpus
      - measured_days
      - racks
      - sizes
      - unavailabilities
      - unavailability
      - verdict
    AffectedJobs:
      type: object
      description: What the scheduler did with this change on a copy of the fleet.
      properties:
        effects:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
        warnings:
          type: array
          items:
            type: string
          description: What is allowed, but may not be meant.
        movable:
          type: array
          items:
            type: integer
        unmovable:
          type: array
          items:
            type: integer
        staying:
          type: array
          items:
            type: integer
          description: 'For a drain: steered jobs that are not movable. They stay,
            and cannot be confirmed.'
      required:
      - effects
      - movable
      - staying
      - unmovable
      - warnings
    AffectedTeam:
      type: object
      properties:
        name:
          type: string
          description: A team, or the owner of jobs that have none.
        jobs:
          type: integer
        gpus:
          type: integer
        cost_gpu_hours:
          type: number
          format: double
      required:
      - cost_gpu_hours
      - gpus
      - jobs
      - name
    AffectedTeamList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/AffectedTeam'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    AlertTally:
      type: object
      properties:
        new:
          type: integer
        repeated:
          type: integer
        resolved:
          type: integer
        late:
          type: integer
        unknown_node:
          type: integer
        unreadable:
          type: integer
      required:
      - late
      - new
      - repeated
      - resolved
      - unknown_node
      - unreadable
    AlertsRequest:
      type: object
      description: The body of Alertmanager's webhook. Other fields are ignored.
      properties:
        alerts:
          type: array
          items: {}
      required:
      - alerts
    Alias:
      type: object
      properties:
        name:
          type: string
        alias:
          type: string
      required:
      - alias
      - name
    AliasList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Alias'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    AliasRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        alias:
          type: string
          description: Empty to clear it.
      required:
      - alias
      additionalProperties: false
    Attempt:
      type: object
      properties:
        number:
          type: integer
          minimum: 0
        started_at:
          type: string
          format: date-time
        ended_at:
          type: string
          format: date-time
          nullable: true
        cause:
          enum:
          - cancel
          - time_limit
          - error
          - stall
          - fault
          - maintenance
          - preemption
          - move
          - ended
          - ''
          type: string
          x-spec-enum-id: 5c9e502063185469
          description: Why we stopped it.
        why:
          type: string
        checkpoint_at:
          type: string
          format: date-time
          nullable: true
        heartbeat_at:
          type: string
          format: date-time
          nullable: true
        seen_on:
          type: array
          items:
            type: string
          description: For an observed job, the nodes that it was seen on.
      required:
      - cause
      - checkpoint_at
      - ended_at
      - heartbeat_at
      - number
      - seen_on
      - started_at
      - why
    Attention:
      type: object
      properties:
        title:
          type: string
        cause:
          type: string
        since:
          type: string
          format: date-time
          nullable: true
        tone:
          enum:
          - failed
          - stranded
          - split
          - working
          - held
          - unknown
          type: string
          x-spec-enum-id: 06598ae9cfb5d9aa
          description: The class of GPU whose mark the console gives it.
        kind:
          enum:
          - loop
          - cluster
          - brake
          - policy
          - rack
          - node
          - job
          - other_job
          - plan
          - hold
          - webhook
          type: string
          x-spec-enum-id: 36815bdc27300ae4
          description: What it is about.
        subject:
          type: string
          description: Its name or id. Empty unless it is about one of several.
      required:
      - cause
      - kind
      - since
      - subject
      - title
      - tone
    AttentionList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Attention'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    Brake:
      type: object
      properties:
        engaged:
          type: boolean
        engaged_at:
          type: string
          format: date-time
          nullable: true
        reason:
          type: string
        alarming:
          type: array
          items:
            type: string
          description: The nodes that health may yet take out.
      required:
      - alarming
      - engaged
      - engaged_at
      - reason
    Cell:
      type: object
      properties:
        use:
          enum:
          - mover
          - room
          - working
          - idle
          - held
          - failed
          - unknown
          type: string
          x-spec-enum-id: 1d6c0bf18e8311e2
        moves:
          type: array
          items:
            type: integer
          description: The moves whose jobs are on the node. The first is 1.
      required:
      - moves
      - use
    Changes:
      type: object
      properties:
        dry_run:
          type: boolean
        racks:
          type: integer
        nodes:
          type: integer
        gpus:
          type: integer
        racks_added:
          type: array
          items:
            type: string
        racks_removed:
          type: array
          items:
            type: string
        racks_changed:
          type: array
          items:
            type: string
          description: Each change of a rack's GPU type, spine or alias, in words.
        nodes_added:
          type: array
          items:
            type: string
        nodes_removed:
          type: array
          items:
            type: string
        nodes_changed:
          type: array
          items:
            type: string
          description: Moved to another rack, or given another number of GPUs.
        notes:
          type: array
          items:
            type: string
          description: How the file was read, such as which rows were left out.
        warnings:
          type: array
          items:
            type: string
          description: 'For a dry run: what it would do to waiting jobs and to holds.'
      required:
      - dry_run
      - gpus
      - nodes
      - nodes_added
      - nodes_changed
      - nodes_removed
      - notes
      - racks
      - racks_added
      - racks_changed
      - racks_removed
      - warnings
    Cluster:
      type: object
      properties:
        backend:
          type: string
        observes_only:
          type: boolean
        seen_at:
          type: string
          format: date-time
          nullable: true
        is_stale:
          type: boolean
        problem:
          type: string
          description: Why the latest look at the cluster failed, if it did.
        warnings:
          type: array
          items:
            type: string
        servers:
          type: array
          items:
            $ref: '#/components/schemas/Server'
          description: GPU servers that are not rack-scale, and in no figure.
      required:
      - backend
      - is_stale
      - observes_only
      - problem
      - seen_at
      - servers
      - warnings
    Delivery:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        event_id:
          type: integer
          nullable: true
          description: Null for a test.
        state:
          enum:
          - waiting
          - delivered
          - undelivered
          - dismissed
          type: string
          x-spec-enum-id: 606d5d483dcde197
        created_at:
          type: string
          format: date-time
          description: When it was last queued.
        ended_at:
          type: string
          format: date-time
          nullable: true
        problem:
          type: string
          description: Why it was given up, if it was.
        body:
          type: object
          additionalProperties: {}
      required:
      - body
      - created_at
      - ended_at
      - event_id
      - id
      - problem
      - state
    Downtime:
      type: object
      properties:
        job:
          type: integer
        outcome:
          enum:
          - down
          - resumed
          - not_stopped
          - failed
          - cancelled
          - succeeded
          type: string
          x-spec-enum-id: c9d29bb0f5b8e9c3
        recovery:
          type: string
          description: The steps that recovery chose for it.
        down_since:
          type: string
          format: date-time
          nullable: true
        down_until:
          type: string
          format: date-time
          nullable: true
        down_s:
          type: number
          format: double
          nullable: true
          description: So far, if it is still down.
      required:
      - down_s
      - down_since
      - down_until
      - job
      - outcome
      - recovery
    Drain:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        node:
          type: string
          nullable: true
        rack:
          type: string
          nullable: true
          description: Null for a node's hold.
        team:
          type: string
          nullable: true
          description: Whom it is reserved for.
        owner:
          type: string
          maxLength: 200
        reason:
          type: string
        starts_at:
          type: string
          format: date-time
        ends_at:
          type: string
          format: date-time
          nullable: true
        drains:
          type: boolean
          description: Movable jobs leave before it starts.
        evicts:
          type: boolean
          description: So do unmovable ones.
        released_at:
          type: string
          format: date-time
          nullable: true
        movable:
          type: array
          items:
            type: integer
        unmovable:
          type: array
          items:
            type: integer
        staying:
          type: array
          items:
            type: integer
          description: 'For a drain: steered jobs that are not movable. They stay,
            and cannot be confirmed.'
        warnings:
          type: array
          items:
            type: string
          description: What is allowed, but may not be meant.
      required:
      - drains
      - ends_at
      - evicts
      - id
      - movable
      - node
      - owner
      - rack
      - reason
      - released_at
      - starts_at
      - team
      - unmovable
      - warnings
    DrainRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        reason:
          type: string
          default: ''
          maxLength: 2000
        starts_at:
          type: string
          format: date-time
          nullable: true
          description: Movable jobs leave by then.
        ends_at:
          type: string
          format: date-time
          nullable: true
        confirm:
          type: array
          items:
            type: integer
          description: Every unmovable job, to stop those too.
          maxItems: 10000
      additionalProperties: false
    Effect:
      type: object
      properties:
        job:
          type: integer
        fate:
          enum:
          - fails
          - queues
          - moves
          - ends
          - stays
          - not_ours
          type: string
          x-spec-enum-id: b8f3af3627a8f690
        racks:
          type: array
          items:
            type: string
          description: Where it runs afterwards, if it moves.
        makes_room:
          type: boolean
          description: It runs elsewhere, and is stopped for a job from here.
      required:
      - fate
      - job
      - makes_room
      - racks
    Error:
      type: object
      properties:
        detail:
          type: string
          description: One line for people.
        errors:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
          description: The problems, by field.
      required:
      - detail
      - errors
    Event:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        at:
          type: string
          format: date-time
        actor:
          type: string
          description: A user, or a loop.
          maxLength: 200
        action:
          type: string
          maxLength: 40
        kind:
          type: string
          description: 'What the subject is: a job, node, rack, plan and so on.'
          maxLength: 20
        subject:
          type: string
          description: Its id or name.
          maxLength: 200
        why:
          type: string
      required:
      - action
      - actor
      - at
      - id
      - kind
      - subject
      - why
    EventRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        node:
          type: string
          minLength: 1
          maxLength: 300
        xid:
          type: integer
          maximum: 9999
          minimum: 0
          nullable: true
        kind:
          enum:
          - fabric
          - fatal
          - note
          - null
          type: string
          x-spec-enum-id: f32e6e0683777ef0
          nullable: true
        detail:
          type: string
          default: ''
          maxLength: 1000
        time:
          type: string
          format: date-time
          nullable: true
        id:
          type: string
          default: ''
          maxLength: 200
        resolved:
          type: boolean
          default: false
      required:
      - node
      additionalProperties: false
    EventsRequest:
      oneOf:
      - $ref: '#/components/schemas/EventRequest'
      - type: array
        items:
          $ref: '#/components/schemas/EventRequest'
    Failure:
      type: object
      properties:
        launch:
          $ref: '#/components/schemas/Launch'
        message:
          type: string
        tied_ranks:
          type: array
          items:
            type: integer
          description: Seen to fail at the same moment, so one of these may have been
            first.
        later_ranks:
          type: array
          items:
            type: integer
      required:
      - later_ranks
      - launch
      - message
      - tied_ranks
    Figures:
      type: object
      properties:
        usable_ratio:
          type: number
          format: double
          description: Working and placeable GPUs, as a share of all.
        fragmentation:
          type: number
          format: double
          description: Stranded and split GPUs, as a share of all.
        gpus:
          $ref: '#/components/schemas/GpuCounts'
        idle_nodes:
          type: integer
        slices:
          type: integer
          description: How many more fit now.
      required:
      - fragmentation
      - gpus
      - idle_nodes
      - slices
      - usable_ratio
    Findings:
      type: object
      properties:
        verdict:
          enum:
          - gained
          - nothing
          - too_short
          type: string
          x-spec-enum-id: ea890ca4e570a1de
        sentence:
          type: string
        gained_gpu_hours:
          type: number
          format: double
          description: Of waiting. 0 unless the verdict is `gained`.
        is_rough:
          type: boolean
          description: The control is far from what happened.
        control:
          type: string
          description: How near it is, in a sentence.
        jobs:
          type: integer
        faults:
          type: integer
          description: A rack's counts once for each of its nodes.
        real:
          $ref: '#/components/schemas/ReplayColumn'
        block:
          $ref: '#/components/schemas/ReplayColumn'
        rackconsole:
          $ref: '#/components/schemas/ReplayColumn'
        notes:
          type: array
          items:
            type: string
          description: What was left out, and what was assumed.
      required:
      - block
      - control
      - faults
      - gained_gpu_hours
      - is_rough
      - jobs
      - notes
      - rackconsole
      - real
      - sentence
      - verdict
    FirstFailure:
      type: object
      properties:
        failure:
          allOf:
          - $ref: '#/components/schemas/Failure'
          nullable: true
          description: Null if no rank failed.
        last_lines:
          type: string
          nullable: true
          description: Null also if its log cannot be read now.
      required:
      - failure
      - last_lines
    Fleet:
      type: object
      properties:
        usable_ratio:
          type: number
          format: double
          description: Working and placeable GPUs, as a share of all.
        fragmentation:
          type: number
          format: double
          description: Stranded and split GPUs, as a share of all.
        gpus:
          $ref: '#/components/schemas/GpuCounts'
        idle_nodes:
          type: integer
        slices:
          type: integer
          description: How many more fit now.
        in_no_rack:
          allOf:
          - $ref: '#/components/schemas/Rackless'
          description: The part of these figures that no rack accounts for.
        gpu_types:
          type: array
          items:
            $ref: '#/components/schemas/GpuType'
          description: Those of the whole fleet, the commonest first.
        slice_nodes:
          type: integer
        racks:
          type: integer
        nodes:
          type: integer
      required:
      - fragmentation
      - gpu_types
      - gpus
      - idle_nodes
      - in_no_rack
      - nodes
      - racks
      - slice_nodes
      - slices
      - usable_ratio
    Gpu:
      type: object
      properties:
        index:
          type: integer
        state:
          enum:
          - failed
          - unknown
          - split
          - working
          - held
          - placeable
          - spare
          - stranded
          type: string
          x-spec-enum-id: 8b11093807f60714
        job:
          type: integer
          nullable: true
          description: Its owner, if that is one of our jobs.
        next_job:
          type: integer
          nullable: true
      required:
      - index
      - job
      - next_job
      - state
    GpuCounts:
      type: object
      properties:
        failed:
          type: integer
        unknown:
          type: integer
        split:
          type: integer
        working:
          type: integer
        held:
          type: integer
        placeable:
          type: integer
        spare:
          type: integer
        stranded:
          type: integer
      required:
      - failed
      - held
      - placeable
      - spare
      - split
      - stranded
      - unknown
      - working
    GpuHours:
      type: object
      properties:
        failed:
          type: number
          format: double
        unknown:
          type: number
          format: double
        split:
          type: number
          format: double
        working:
          type: number
          format: double
        held:
          type: number
          format: double
        placeable:
          type: number
          format: double
        spare:
          type: number
          format: double
        stranded:
          type: number
          format: double
      required:
      - failed
      - held
      - placeable
      - spare
      - split
      - stranded
      - unknown
      - working
    GpuList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Gpu'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    GpuType:
      type: object
      properties:
        name:
          type: string
          description: Empty for the racks of no known type.
        gpus_per_node:
          type: integer
        racks:
          type: integer
      required:
      - gpus_per_node
      - name
      - racks
    Hold:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        node:
          type: string
          nullable: true
        rack:
          type: string
          nullable: true
          description: Null for a node's hold.
        team:
          type: string
          nullable: true
          description: Whom it is reserved for.
        owner:
          type: string
          maxLength: 200
        reason:
          type: string
        starts_at:
          type: string
          format: date-time
        ends_at:
          type: string
          format: date-time
          nullable: true
        drains:
          type: boolean
          description: Movable jobs leave before it starts.
        evicts:
          type: boolean
          description: So do unmovable ones.
        released_at:
          type: string
          format: date-time
          nullable: true
      required:
      - drains
      - ends_at
      - evicts
      - id
      - node
      - owner
      - rack
      - reason
      - released_at
      - starts_at
      - team
    HoldRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        reason:
          type: string
          default: ''
          maxLength: 2000
        starts_at:
          type: string
          format: date-time
          nullable: true
          description: Movable jobs leave by then.
        ends_at:
          type: string
          format: date-time
          nullable: true
        team:
          type: string
          nullable: true
          minLength: 1
          description: Makes it a reservation for this team.
          maxLength: 100
      additionalProperties: false
    IdleJob:
      type: object
      properties:
        job:
          type: integer
        name:
          type: string
        team:
          type: string
          nullable: true
        user:
          type: string
        idle_gpu_hours:
          type: number
          format: double
        share:
          type: number
          format: double
          description: Of the fleet's idle GPU-hours.
      required:
      - idle_gpu_hours
      - job
      - name
      - share
      - team
      - user
    Incident:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        rack:
          type: string
        node:
          type: string
          nullable: true
        cause:
          type: string
        action:
          type: string
          description: What was done.
        jobs:
          type: array
          items:
            type: integer
          description: Those that were on it.
        opened_by:
          type: string
          maxLength: 200
        opened_at:
          type: string
          format: date-time
        ended_by:
          type: string
          maxLength: 200
        ended_at:
          type: string
          format: date-time
          nullable: true
        evidence:
          type: array
          items:
            $ref: '#/components/schemas/Signal'
        downtime:
          type: array
          items:
            $ref: '#/components/schemas/Downtime'
        out_s:
          type: number
          format: double
          description: How long it was out of service, or has been so far.
        ticket_url:
          type: string
          maxLength: 2000
        notes:
          type: array
          items:
            $ref: '#/components/schemas/Note'
        checks:
          type: array
          items:
            $ref: '#/components/schemas/NodeCheck'
        observed_jobs:
          type: array
          items:
            $ref: '#/components/schemas/ObservedHit'
      required:
      - action
      - cause
      - checks
      - downtime
      - ended_at
      - ended_by
      - evidence
      - id
      - jobs
      - node
      - notes
      - observed_jobs
      - opened_at
      - opened_by
      - out_s
      - rack
      - ticket_url
    Job:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        origin:
          enum:
          - console
          - steered
          - observed
          type: string
          x-spec-enum-id: aab8e65ffbccac3b
        external_name:
          type: string
          description: '`namespace/name`, or Slurm''s job id.'
          maxLength: 400
        owner:
          type: string
          nullable: true
          readOnly: true
          description: For a cluster's job, its user there, if known.
        state:
          enum:
          - queued
          - starting
          - running
          - stopping
          - succeeded
          - failed
          - cancelled
          - ended
          type: string
          x-spec-enum-id: da5564d6d894b171
        reason:
          type: string
          readOnly: true
          description: Why it waits, or why it ended. Its team and operators also
            get the backend's words.
        nodes:
          type: integer
          minimum: 0
        gpus:
          type: integer
          minimum: 0
        slice_nodes:
          type: integer
          minimum: 0
        gpu_type:
          type: string
          readOnly: true
          description: The one that it asked for, or first ran on.
        same_spine:
          type: boolean
        name:
          type: string
          maxLength: 200
        team:
          type: string
          nullable: true
        setup:
          type: string
          nullable: true
          description: Null for all but its team and operators.
        run:
          type: string
          nullable: true
          description: Null for all but its team and operators.
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Null for all but its team and operators.
        workdir:
          type: string
          nullable: true
          description: Null for all but its team and operators.
        image:
          type: string
          nullable: true
          description: Null for all but its team and operators.
        profile:
          type: string
          nullable: true
        secrets:
          type: array
          items:
            type: string
          nullable: true
          description: Null for all but its team and operators.
        time_limit_s:
          type: integer
          minimum: 0
          nullable: true
        priority:
          type: integer
        movable:
          type: boolean
        preemptible:
          type: boolean
        grace_s:
          type: integer
          minimum: 0
        retries:
          type: integer
          minimum: 0
        recover_on_exit_codes:
          type: array
          items:
            type: integer
        recovery:
          enum:
          - restart
          - replace
          - none
          type: string
          x-spec-enum-id: a74b4ba6c852754f
        attempt:
          type: integer
          minimum: 0
        retries_used:
          type: integer
          minimum: 0
        moves:
          type: integer
          minimum: 0
        cancel_requested:
          type: boolean
        submitted_at:
          type: string
          format: date-time
        finished_at:
          type: string
          format: date-time
          nullable: true
        attempts:
          type: array
          items:
            $ref: '#/components/schemas/Attempt'
        placement:
          type: array
          items:
            $ref: '#/components/schemas/Place'
          readOnly: true
        queue_position:
          type: integer
          nullable: true
          readOnly: true
          description: From 1, while it is queued.
        estimated_start:
          type: string
          format: date-time
          nullable: true
          readOnly: true
          description: Going by time limits.
        is_split:
          type: boolean
          readOnly: true
          description: It is observed, and a slice of it spans racks now.
        locality_is_guessed:
          type: boolean
          description: Its cluster does not show which locality it asked for.
        activity:
          allOf:
          - $ref: '#/components/schemas/Activity'
          nullable: true
          readOnly: true
          description: What its GPUs do. Null if that was never read.
        on_cluster:
          allOf:
          - $ref: '#/components/schemas/Whereabouts'
          nullable: true
          readOnly: true
          description: What is behind it. For a job that we launch, this is its latest
            attempt, and null before the first, on the local backend, and for all
            but its team and operators.
      required:
      - activity
      - attempt
      - attempts
      - cancel_requested
      - env
      - estimated_start
      - external_name
      - finished_at
      - gpu_type
      - gpus
      - grace_s
      - id
      - image
      - is_split
      - locality_is_guessed
      - movable
      - moves
      - name
      - nodes
      - on_cluster
      - origin
      - owner
      - placement
      - preemptible
      - priority
      - profile
      - queue_position
      - reason
      - recover_on_exit_codes
      - recovery
      - retries
      - retries_used
      - run
      - same_spine
      - secrets
      - setup
      - slice_nodes
      - state
      - submitted_at
      - team
      - time_limit_s
      - workdir
    JobRequest:
      type: object
      description: 'A job to submit. Only a size is required: `nodes` or `gpus`. Null
        means the default.'
      properties:
        nodes:
          type: integer
          minimum: 1
          maximum: 100000
          nullable: true
          description: Whole nodes.
        gpus:
          type: integer
          minimum: 1
          maximum: 800000
          nullable: true
          description: Part of one node, or a multiple of a node's GPUs.
        slice_nodes:
          type: integer
          minimum: 1
          maximum: 100000
          nullable: true
          description: Consecutive ranks that must share a rack.
        gpu_type:
          type: string
          maxLength: 100
          nullable: true
          description: Such as GB300. Without it, any one type, which it then keeps.
        same_spine:
          type: boolean
          nullable: true
          description: It waits until all its racks can share a spine.
        name:
          type: string
          maxLength: 200
          nullable: true
          description: Shown in the console.
        team:
          type: string
          maxLength: 100
          nullable: true
          description: Whose quota and share it uses.
        setup:
          type: string
          maxLength: 50000
          nullable: true
          description: Runs first, at every attempt.
        run:
          type: string
          maxLength: 50000
          nullable: true
          description: Runs on every rank. Without it, the job only holds its nodes.
        env:
          type: object
          additionalProperties:
            type: string
          nullable: true
          description: Its variables.
        workdir:
          type: string
          maxLength: 1000
          nullable: true
          description: A folder on the nodes.
        image:
          type: string
          maxLength: 500
          nullable: true
          description: A container image.
        profile:
          type: string
          maxLength: 50
          nullable: true
          description: An admin's settings for the cluster.
        secrets:
          type: array
          items:
            type: string
            minLength: 1
          nullable: true
          description: Names that the profile allows.
          maxItems: 100
        time_limit_s:
          type: integer
          minimum: 1
          maximum: 315360000
          nullable: true
          description: Seconds over all attempts.
        priority:
          type: integer
          minimum: -1000000
          maximum: 1000000
          nullable: true
          description: Higher goes first.
        movable:
          type: boolean
          nullable: true
          description: It resumes from its checkpoint, so it may be moved to open
            a rack.
        preemptible:
          type: boolean
          nullable: true
          description: It runs on what nobody else needs, and gives way at short notice.
        grace_s:
          type: integer
          minimum: 0
          maximum: 86400
          nullable: true
          description: Seconds to save, from TERM to KILL.
        retries:
          type: integer
          minimum: 0
          maximum: 1000
          nullable: true
          description: Restarts after its own errors.
        recover_on_exit_codes:
          type: array
          items:
            type: integer
            minimum: 1
            maximum: 255
          nullable: true
          description: Exit codes that restart it without using a retry.
          maxItems: 255
        recovery:
          type: string
          enum:
          - restart
          - replace
          - none
          - null
          nullable: true
          description: What to do when a node fails.
      additionalProperties: false
    Launch:
      type: object
      properties:
        job:
          type: integer
        attempt:
          type: integer
        rank:
          type: integer
          minimum: 0
        node:
          type: string
        state:
          enum:
          - pending
          - running
          - stopping
          - gone
          type: string
          x-spec-enum-id: fec408fa96211b8c
        cause:
          enum:
          - cancel
          - time_limit
          - error
          - stall
          - fault
          - maintenance
          - preemption
          - move
          - ended
          - ''
          type: string
          x-spec-enum-id: 5c9e502063185469
          description: Why we stopped it.
        exit_code:
          type: integer
          nullable: true
        gone_at:
          type: string
          format: date-time
          nullable: true
          description: When we noticed that it had ended.
        ended_at:
          type: string
          format: date-time
          nullable: true
          description: When it really ended, if that is known.
      required:
      - attempt
      - cause
      - ended_at
      - exit_code
      - gone_at
      - job
      - node
      - rank
      - state
    Loan:
      type: object
      properties:
        node:
          type: string
        jobs:
          type: array
          items:
            type: integer
          readOnly: true
        grace_s:
          type: integer
          description: The longest that a recall would wait.
      required:
      - grace_s
      - jobs
      - node
    Log:
      type: object
      properties:
        text:
          type: string
        launch:
          type: integer
          description: It moves on when a replaced launch has no more to read.
        next_offset:
          type: integer
      required:
      - launch
      - next_offset
      - text
    Loop:
      type: object
      properties:
        name:
          type: string
        every_s:
          type: number
          format: double
        ran_at:
          type: string
          format: date-time
          nullable: true
        is_running:
          type: boolean
        is_quiet:
          type: boolean
          description: It has missed its turns.
      required:
      - every_s
      - is_quiet
      - is_running
      - name
      - ran_at
    LoopList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Loop'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    Measured:
      type: object
      properties:
        unavailability:
          type: number
          format: double
          nullable: true
          description: Null with too little history.
        days:
          type: number
          format: double
        outages:
          type: integer
        is_rough:
          type: boolean
          description: It rests on few outages.
      required:
      - days
      - is_rough
      - outages
      - unavailability
    Move:
      type: object
      properties:
        job:
          type: integer
          nullable: true
        other_job:
          type: string
          description: In place of `job`, the name of someone else's.
        from_racks:
          type: array
          items:
            type: string
          description: Name the racks that the moving ranks leave.
          readOnly: true
        to_racks:
          type: array
          items:
            type: string
          readOnly: true
        cost_gpu_hours:
          type: number
          format: double
          readOnly: true
        step:
          enum:
          - waiting
          - under_way
          - done
          - skipped
          type: string
          x-spec-enum-id: fbccb16d067f64fe
          readOnly: true
        observed_job:
          type: integer
          nullable: true
          description: Its row, until pruned.
        owner:
          type: string
          readOnly: true
        team:
          type: string
          readOnly: true
        command:
          type: string
          description: For advice, what requeues the job. Empty if it has since moved,
            or its kind has none.
      required:
      - command
      - cost_gpu_hours
      - from_racks
      - job
      - observed_job
      - other_job
      - owner
      - step
      - team
      - to_racks
    NewHold:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        node:
          type: string
          nullable: true
        rack:
          type: string
          nullable: true
          description: Null for a node's hold.
        team:
          type: string
          nullable: true
          description: Whom it is reserved for.
        owner:
          type: string
          maxLength: 200
        reason:
          type: string
        starts_at:
          type: string
          format: date-time
        ends_at:
          type: string
          format: date-time
          nullable: true
        drains:
          type: boolean
          description: Movable jobs leave before it starts.
        evicts:
          type: boolean
          description: So do unmovable ones.
        released_at:
          type: string
          format: date-time
          nullable: true
        movable:
          type: array
          items:
            type: integer
          description: 'For a reservation: other teams'' jobs that leave for it.'
        unmovable:
          type: array
          items:
            type: integer
          description: 'For a reservation: other teams'' jobs that will stay.'
        staying:
          type: array
          items:
            type: integer
          description: 'For a drain: steered jobs that are not movable. They stay,
            and cannot be confirmed.'
        warnings:
          type: array
          items:
            type: string
          description: What is allowed, but may not be meant.
      required:
      - drains
      - ends_at
      - evicts
      - id
      - node
      - owner
      - rack
      - reason
      - released_at
      - starts_at
      - team
      - warnings
    NewToken:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        user:
          type: string
        name:
          type: string
          description: What it is for.
          maxLength: 100
        hint:
          type: string
          readOnly: true
          description: Its first characters.
        state:
          enum:
          - active
          - expired
          - revoked
          type: string
          x-spec-enum-id: 74653d8455011918
        created_at:
          type: string
          format: date-time
          readOnly: true
        expires_at:
          type: string
          format: date-time
          nullable: true
          description: Empty for never.
        revoked_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        last_used_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
          description: To within a minute.
        token:
          type: string
          readOnly: true
          description: The secret. It is never shown again.
      required:
      - created_at
      - expires_at
      - hint
      - id
      - last_used_at
      - name
      - revoked_at
      - state
      - token
      - user
    Node:
      type: object
      properties:
        name:
          type: string
          maxLength: 200
        rack:
          type: string
        gpu_count:
          type: integer
          minimum: 0
          title: GPUs
        health:
          enum:
          - healthy
          - suspect
          - unknown
          - failed
          type: string
          x-spec-enum-id: b3cb12c84b01a950
        health_reason:
          type: string
        condition:
          enum:
          - ready
          - not_ready
          - down
          - off_fabric
          - gone
          - uncounted
          type: string
          x-spec-enum-id: 4c85b62ef940fd71
        blocked_by:
          type: string
          description: What keeps our work off it, on the cluster's side.
        health_since:
          type: string
          format: date-time
        needs_repair:
          type: boolean
          description: A signal or an operator took it out.
        flagged:
          type: boolean
          readOnly: true
          description: It fails again and again, or jobs do on it.
        failing_jobs:
          type: array
          items:
            type: integer
          description: Those that failed on it, and ran well elsewhere.
        holds:
          type: array
          items:
            $ref: '#/components/schemas/Hold'
        jobs:
          type: array
          items:
            type: integer
          readOnly: true
      required:
      - blocked_by
      - condition
      - failing_jobs
      - flagged
      - gpu_count
      - health
      - health_reason
      - health_since
      - holds
      - jobs
      - name
      - needs_repair
      - rack
    NodeCheck:
      type: object
      properties:
        job:
          type: integer
          nullable: true
        asked_by:
          type: string
          maxLength: 200
        asked_at:
          type: string
          format: date-time
        verdict:
          enum:
          - pending
          - passed
          - failed
          - skipped
          type: string
          x-spec-enum-id: ca33c9f8b57005e7
        why:
          type: string
        log:
          type: string
          nullable: true
          readOnly: true
          description: The end of its output. Null except for operators.
        ended_at:
          type: string
          format: date-time
          nullable: true
      required:
      - asked_at
      - asked_by
      - ended_at
      - job
      - log
      - verdict
      - why
    Note:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        author:
          type: string
          maxLength: 200
        text:
          type: string
        at:
          type: string
          format: date-time
      required:
      - at
      - author
      - id
      - text
    NoteRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        text:
          type: string
          minLength: 1
          maxLength: 10000
      required:
      - text
      additionalProperties: false
    ObservedHit:
      type: object
      properties:
        job:
          type: integer
          nullable: true
          description: Null once pruned.
        external_name:
          type: string
        team:
          type: string
        owner:
          type: string
        nodes:
          type: array
          items:
            type: string
          description: The incident's nodes that it was on.
        outcome:
          enum:
          - still_there
          - not_stopped
          - left
          - queued
          - restarted
          - succeeded
          - failed
          - cancelled
          - ended
          - forgotten
          type: string
          x-spec-enum-id: 11603a6ad65b866c
        left_at:
          type: string
          format: date-time
          nullable: true
          description: When it was no longer on them.
      required:
      - external_name
      - job
      - left_at
      - nodes
      - outcome
      - owner
      - team
    OtherJob:
      type: object
      properties:
        name:
          type: string
        owner:
          type: string
        nodes:
          type: integer
        gpus:
          type: integer
        is_running:
          type: boolean
        racks:
          type: array
          items:
            type: string
        is_split:
          type: boolean
        is_blocked_by_racks:
          type: boolean
          description: Enough nodes are idle, but not within racks.
        reason:
          type: string
      required:
      - gpus
      - is_blocked_by_racks
      - is_running
      - is_split
      - name
      - nodes
      - owner
      - racks
      - reason
    OtherJobList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/OtherJob'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    Outlook:
      type: object
      description: What submitting the job now would lead to.
      properties:
        starts_now:
          type: boolean
        placement:
          type: array
          items:
            $ref: '#/components/schemas/Place'
        reason:
          type: string
        queue_position:
          type: integer
          nullable: true
        estimated_start:
          type: string
          format: date-time
          nullable: true
        why_no_estimate:
          type: string
        largest_job_now:
          allOf:
          - $ref: '#/components/schemas/Shape'
          nullable: true
        warning:
          type: string
          description: Empty unless its slice size leaves a rack short of spares.
      required:
      - estimated_start
      - largest_job_now
      - placement
      - queue_position
      - reason
      - starts_now
      - warning
      - why_no_estimate
    PaginatedDeliveryList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Delivery'
    PaginatedEventList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Event'
    PaginatedHoldList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Hold'
    PaginatedIncidentList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Incident'
    PaginatedJobList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Job'
    PaginatedLaunchList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Launch'
    PaginatedNodeList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Node'
    PaginatedPlanList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Plan'
    PaginatedProfileList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Profile'
    PaginatedRackList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Rack'
    PaginatedReplayList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Replay'
    PaginatedSignalList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Signal'
    PaginatedTeamList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Team'
    PaginatedTokenList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Token'
    PaginatedUserList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/User'
    PaginatedWebhookList:
      type: object
      required:
      - next
      - previous
      - results
      properties:
        next:
          type: string
          format: uri
          nullable: true
        previous:
          type: string
          format: uri
          nullable: true
        results:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
    PatchedJobChangeRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        priority:
          type: integer
        movable:
          type: boolean
      additionalProperties: false
    PatchedPolicyRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        paused:
          type: boolean
          description: Start, restart and move nothing automatically. Running jobs
            go on.
        defrag_mode:
          enum:
          - 'off'
          - suggest
          - automatic
          type: string
          x-spec-enum-id: fe3308fb53695bfc
        spare_nodes:
          type: integer
          minimum: 0
          description: Nodes that a rack keeps for a large slice.
        large_slice_nodes:
          type: integer
          minimum: 1
          description: The smallest slice that has spares.
        short_grace_s:
          type: integer
          minimum: 0
          description: For preempted jobs, and for the survivors of a fault.
        stuck_after_s:
          type: integer
          minimum: 1
          description: How long past its grace we wait for a rank.
        moves_at_once:
          type: integer
          minimum: 1
          description: Jobs that plans may be stopping at one time.
        moves_per_job:
          type: integer
          minimum: 0
          description: Moves in one job's life.
        move_cooldown_s:
          type: integer
          minimum: 0
          description: Time between two moves of one job.
        moves_per_100_jobs:
          type: integer
          minimum: 0
          description: The budget of moves. Past it, each move must save more waiting.
        restart_s:
          type: integer
          minimum: 0
          description: What a restart is taken to cost.
        assumed_checkpoint_s:
          type: integer
          minimum: 0
          description: The age of a checkpoint never reported.
        backfill_depth:
          type: integer
          minimum: 1
          description: Refusals after which a pass stops looking.
        stall_after_s:
          type: integer
          minimum: 1
          description: Silence after which heartbeats mean a stall.
        stall_restarts:
          type: integer
          minimum: 0
          description: Restarts of a stalled job before it fails.
        alert_wait_s:
          type: integer
          minimum: 0
          description: How long after a rank's error a signal may explain it.
        idle_after_s:
          type: integer
          minimum: 0
          description: How long a job's GPUs do nothing before it is reported. 0 for
            never.
        not_ready_s:
          type: integer
          minimum: 0
          description: How long a node may be not ready, or its fabric unhealthy.
        gather_s:
          type: integer
          minimum: 0
          description: The quiet after which a rack's NVLink errors are read together.
        brake_nodes:
          type: integer
          minimum: 1
          description: Alarming nodes that never engage the brake.
        brake_percent:
          type: integer
          minimum: 0
          description: The same as a share of the fleet. The larger holds.
        brake_window_s:
          type: integer
          minimum: 0
          description: How long a node that was taken out counts as alarming.
        flag_failures:
          type: integer
          minimum: 1
          description: Failures that get a node flagged.
        flag_days:
          type: integer
          minimum: 1
          description: How long a failure counts toward that.
        node_check:
          type: string
          description: A command that a repaired node must pass before it returns.
          maxLength: 2000
        node_check_limit_s:
          type: integer
          minimum: 1
          description: How long that command may run before it counts as failed.
      additionalProperties: false
    PatchedProfileRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          minLength: 1
          description: A job that names no profile gets the one called default.
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        is_open_to_all:
          type: boolean
          title: Open to all
          description: Every job may use it and its secrets. It then has no teams.
        teams:
          type: array
          items:
            type: string
            minLength: 1
        options:
          type: object
          additionalProperties: {}
          description: The backend's page in the docs lists them.
        secrets:
          type: array
          items:
            type: string
            minLength: 1
          description: The names of those that jobs may ask for.
      additionalProperties: false
    PatchedTeamChangeRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        quota_gpus:
          type: integer
          minimum: 0
          nullable: true
          description: The most GPUs that its jobs may hold at once. Null for no limit.
        priority_limit:
          type: integer
          minimum: 0
          nullable: true
          description: The highest priority that submitters may give its jobs. Null
            for no limit.
      additionalProperties: false
    PatchedUserChangeRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        role:
          enum:
          - reporter
          - viewer
          - submitter
          - operator
          - admin
          type: string
          x-spec-enum-id: e928cd18d4534fe9
          description: A new user is a viewer.
        teams:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 100
          maxItems: 500
        is_active:
          type: boolean
          description: False ends their sessions and tokens.
      additionalProperties: false
    PatchedWebhookRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        url:
          type: string
          minLength: 1
          pattern: ^https?://[^\W_][\w.:-]*([/?][!-~]*)?$
          maxLength: 2000
        events:
          type: array
          items:
            enum:
            - job.submitted
            - job.started
            - job.stopping
            - job.recovered
            - job.requeued
            - job.succeeded
            - job.failed
            - job.cancelled
            - job.idle
            - incident.opened
            - incident.ended
            type: string
            x-spec-enum-id: d4bf19ae14f08b93
          maxItems: 11
        is_active:
          type: boolean
          title: Active
          description: It never hears of what it missed.
      additionalProperties: false
    Place:
      type: object
      properties:
        rank:
          type: integer
        node:
          type: string
        rack:
          type: string
      required:
      - node
      - rack
      - rank
    Plan:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        state:
          enum:
          - proposed
          - running
          - done
          - aborted
          type: string
          x-spec-enum-id: d25a333a1d8af143
        reason:
          type: string
          description: Why it was aborted, or why it has no moves.
        slice_nodes:
          type: integer
          minimum: 0
        rack:
          type: string
          nullable: true
        for_job:
          type: integer
          nullable: true
        is_advice:
          type: boolean
          description: It moves other people's jobs, so we cannot run it.
        moves:
          type: array
          items:
            $ref: '#/components/schemas/Move'
        gain_slices:
          type: integer
          description: Return the slices that the plan promised to gain. Plans from
            earlier releases did not store it.
          readOnly: true
        cost_gpu_hours:
          type: number
          format: double
          readOnly: true
        before:
          allOf:
          - $ref: '#/components/schemas/Figures'
          nullable: true
        after:
          allOf:
          - $ref: '#/components/schemas/Figures'
          nullable: true
          description: As promised.
        created_by:
          type: string
          maxLength: 200
        created_at:
          type: string
          format: date-time
        started_at:
          type: string
          format: date-time
          nullable: true
        ended_at:
          type: string
          format: date-time
          nullable: true
        automatic:
          type: boolean
          description: The scheduler made it and started it.
        gain_nodes:
          type: integer
          readOnly: true
        real_slices:
          type: integer
          nullable: true
          description: How many more did, when it ended.
        real_nodes:
          type: integer
          minimum: 0
          nullable: true
          description: The nodes of its room that were free when it ended.
        fell_short:
          type: boolean
          readOnly: true
        spent_gpu_hours:
          type: number
          format: double
          readOnly: true
        gpu_type:
          type: string
          description: If set, its moves and figures are of this type alone.
          maxLength: 100
      required:
      - after
      - automatic
      - before
      - cost_gpu_hours
      - created_at
      - created_by
      - ended_at
      - fell_short
      - for_job
      - gain_nodes
      - gain_slices
      - gpu_type
      - id
      - is_advice
      - moves
      - rack
      - real_nodes
      - real_slices
      - reason
      - slice_nodes
      - spent_gpu_hours
      - started_at
      - state
    PlanRack:
      type: object
      description: A rack that a plan touches. `before`, `after` and `real` have an
        entry for each of `nodes`.
      properties:
        name:
          type: string
        nodes:
          type: array
          items:
            type: string
          readOnly: true
        before:
          type: array
          items:
            $ref: '#/components/schemas/Cell'
        after:
          type: array
          items:
            $ref: '#/components/schemas/Cell'
          description: As promised.
        real:
          type: array
          items:
            $ref: '#/components/schemas/Cell'
          nullable: true
          description: When the plan ended.
      required:
      - after
      - before
      - name
      - nodes
      - real
    PlanRackList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/PlanRack'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    PlanRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        slice_nodes:
          type: integer
          nullable: true
        slices:
          type: integer
          nullable: true
          description: To open. By default, all that can be.
        rack:
          type: string
          nullable: true
          minLength: 1
          description: Empty this rack, by name or alias.
        gpu_type:
          type: string
          default: ''
          description: Open slices of this type only.
      additionalProperties: false
    Point:
      type: object
      description: The figures at one time. They are null where most of the GPU-time
        is unknown.
      properties:
        at:
          type: string
          format: date-time
        usable_ratio:
          type: number
          format: double
          nullable: true
        fragmentation:
          type: number
          format: double
          nullable: true
      required:
      - at
      - fragmentation
      - usable_ratio
    PointList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Point'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    Policy:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        warnings:
          type: object
          additionalProperties:
            type: string
          readOnly: true
          description: 'By setting: what is allowed, but may not be meant.'
        paused:
          type: boolean
          description: Start, restart and move nothing automatically. Running jobs
            go on.
        defrag_mode:
          enum:
          - 'off'
          - suggest
          - automatic
          type: string
          x-spec-enum-id: fe3308fb53695bfc
        spare_nodes:
          type: integer
          minimum: 0
          description: Nodes that a rack keeps for a large slice.
        large_slice_nodes:
          type: integer
          minimum: 1
          description: The smallest slice that has spares.
        short_grace_s:
          type: integer
          minimum: 0
          description: For preempted jobs, and for the survivors of a fault.
        stuck_after_s:
          type: integer
          minimum: 1
          description: How long past its grace we wait for a rank.
        moves_at_once:
          type: integer
          minimum: 1
          description: Jobs that plans may be stopping at one time.
        moves_per_job:
          type: integer
          minimum: 0
          description: Moves in one job's life.
        move_cooldown_s:
          type: integer
          minimum: 0
          description: Time between two moves of one job.
        moves_per_100_jobs:
          type: integer
          minimum: 0
          description: The budget of moves. Past it, each move must save more waiting.
        restart_s:
          type: integer
          minimum: 0
          description: What a restart is taken to cost.
        assumed_checkpoint_s:
          type: integer
          minimum: 0
          description: The age of a checkpoint never reported.
        backfill_depth:
          type: integer
          minimum: 1
          description: Refusals after which a pass stops looking.
        stall_after_s:
          type: integer
          minimum: 1
          description: Silence after which heartbeats mean a stall.
        stall_restarts:
          type: integer
          minimum: 0
          description: Restarts of a stalled job before it fails.
        alert_wait_s:
          type: integer
          minimum: 0
          description: How long after a rank's error a signal may explain it.
        idle_after_s:
          type: integer
          minimum: 0
          description: How long a job's GPUs do nothing before it is reported. 0 for
            never.
        not_ready_s:
          type: integer
          minimum: 0
          description: How long a node may be not ready, or its fabric unhealthy.
        gather_s:
          type: integer
          minimum: 0
          description: The quiet after which a rack's NVLink errors are read together.
        brake_nodes:
          type: integer
          minimum: 1
          description: Alarming nodes that never engage the brake.
        brake_percent:
          type: integer
          minimum: 0
          description: The same as a share of the fleet. The larger holds.
        brake_window_s:
          type: integer
          minimum: 0
          description: How long a node that was taken out counts as alarming.
        flag_failures:
          type: integer
          minimum: 1
          description: Failures that get a node flagged.
        flag_days:
          type: integer
          minimum: 1
          description: How long a failure counts toward that.
        node_check:
          type: string
          description: A command that a repaired node must pass before it returns.
          maxLength: 2000
        node_check_limit_s:
          type: integer
          minimum: 1
          description: How long that command may run before it counts as failed.
        changed_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
      required:
      - alert_wait_s
      - assumed_checkpoint_s
      - backfill_depth
      - brake_nodes
      - brake_percent
      - brake_window_s
      - changed_at
      - defrag_mode
      - flag_days
      - flag_failures
      - gather_s
      - idle_after_s
      - large_slice_nodes
      - move_cooldown_s
      - moves_at_once
      - moves_per_100_jobs
      - moves_per_job
      - node_check
      - node_check_limit_s
      - not_ready_s
      - paused
      - restart_s
      - short_grace_s
      - spare_nodes
      - stall_after_s
      - stall_restarts
      - stuck_after_s
      - warnings
    Potential:
      type: object
      properties:
        slices:
          type: integer
          description: That would fit, were the best plan run.
        moves:
          type: integer
      required:
      - moves
      - slices
    Preview:
      type: object
      description: What the scheduler did with this change on a copy of the fleet.
      properties:
        effects:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
        warnings:
          type: array
          items:
            type: string
          description: What is allowed, but may not be meant.
      required:
      - effects
      - warnings
    Profile:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          description: A job that names no profile gets the one called default.
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        is_open_to_all:
          type: boolean
          title: Open to all
          description: Every job may use it and its secrets. It then has no teams.
        teams:
          type: array
          items:
            type: string
        options:
          type: object
          additionalProperties: {}
          description: The backend's page in the docs lists them.
        secrets:
          type: array
          items:
            type: string
          description: The names of those that jobs may ask for.
      required:
      - is_open_to_all
      - name
    ProfileRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          minLength: 1
          description: A job that names no profile gets the one called default.
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        is_open_to_all:
          type: boolean
          title: Open to all
          description: Every job may use it and its secrets. It then has no teams.
        teams:
          type: array
          items:
            type: string
            minLength: 1
        options:
          type: object
          additionalProperties: {}
          description: The backend's page in the docs lists them.
        secrets:
          type: array
          items:
            type: string
            minLength: 1
          description: The names of those that jobs may ask for.
      required:
      - name
      additionalProperties: false
    Rack:
      type: object
      properties:
        usable_ratio:
          type: number
          format: double
          description: Working and placeable GPUs, as a share of all.
        fragmentation:
          type: number
          format: double
          description: Stranded and split GPUs, as a share of all.
        gpus:
          $ref: '#/components/schemas/GpuCounts'
        idle_nodes:
          type: integer
        slices:
          type: integer
          description: How many more fit now.
        name:
          type: string
        alias:
          type: string
          description: The name that people use. Empty if it has none.
        gpu_type:
          type: string
          description: Empty if it is not known.
        spine:
          type: string
          description: The group of racks one network level up. Empty if not known.
        health:
          enum:
          - healthy
          - suspect
          - unknown
          - failed
          type: string
          x-spec-enum-id: b3cb12c84b01a950
        health_reason:
          type: string
        nodes:
          type: integer
        holds:
          type: array
          items:
            $ref: '#/components/schemas/Hold'
      required:
      - alias
      - fragmentation
      - gpu_type
      - gpus
      - health
      - health_reason
      - holds
      - idle_nodes
      - name
      - nodes
      - slices
      - spine
      - usable_ratio
    RackUsage:
      type: object
      properties:
        rack:
          type: string
        usage:
          $ref: '#/components/schemas/Usage'
      required:
      - rack
      - usage
    Rackless:
      type: object
      properties:
        usable_ratio:
          type: number
          format: double
          description: Working and placeable GPUs, as a share of all.
        fragmentation:
          type: number
          format: double
          description: Stranded and split GPUs, as a share of all.
        gpus:
          $ref: '#/components/schemas/GpuCounts'
        idle_nodes:
          type: integer
        slices:
          type: integer
          description: How many more fit now.
        nodes:
          type: integer
      required:
      - fragmentation
      - gpus
      - idle_nodes
      - nodes
      - slices
      - usable_ratio
    ReasonRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        reason:
          type: string
          default: ''
          maxLength: 2000
      additionalProperties: false
    ReleaseRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        reason:
          type: string
          default: ''
          maxLength: 2000
        id:
          type: integer
          minimum: 1
          nullable: true
          description: By default, your own.
      additionalProperties: false
    RepairRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        reason:
          type: string
          default: ''
          maxLength: 2000
        skip_check:
          type: boolean
          default: false
          description: Return a node without its `node_check`.
      additionalProperties: false
    Replacement:
      type: object
      properties:
        rank:
          type: integer
        node:
          type: string
          description: The one that it left.
        cause:
          type: string
          description: Why we stopped it, if we did.
        left_at:
          type: string
          format: date-time
          nullable: true
        new_node:
          type: string
          nullable: true
          description: Null if it has not started again.
        back_at:
          type: string
          format: date-time
          nullable: true
      required:
      - back_at
      - cause
      - left_at
      - new_node
      - node
      - rank
    Replay:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        findings:
          allOf:
          - $ref: '#/components/schemas/Findings'
          nullable: true
          description: Null until it is done.
        asked_by:
          type: string
          maxLength: 200
        asked_at:
          type: string
          format: date-time
        since:
          type: string
          format: date-time
          description: Later than was asked for, if the record begins later.
        until:
          type: string
          format: date-time
        movable_share:
          type: number
          format: double
        state:
          enum:
          - running
          - done
          - failed
          type: string
          x-spec-enum-id: 8b9faa6b82582f06
        progress:
          type: number
          format: double
          description: From 0 to 1.
        error:
          type: string
      required:
      - asked_at
      - asked_by
      - error
      - findings
      - id
      - movable_share
      - progress
      - since
      - state
      - until
    ReplayColumn:
      type: object
      properties:
        waited_gpu_hours:
          type: number
          format: double
          description: Each job's wait, times its GPUs.
        split_gpu_hours:
          type: number
          format: double
        recoveries:
          type: integer
          description: Times that a fault stopped a job.
        recovery_s:
          type: integer
          nullable: true
          description: The mean time from fault to running.
        moves:
          type: integer
        waits:
          type: array
          items:
            $ref: '#/components/schemas/ReplayWaits'
      required:
      - moves
      - recoveries
      - recovery_s
      - split_gpu_hours
      - waited_gpu_hours
      - waits
    ReplayRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        days:
          type: integer
          maximum: 90
          minimum: 1
          default: 30
          description: Up to now.
        movable_share:
          type: number
          format: double
          maximum: 1
          minimum: 0
          default: 0.8
          description: Of observed jobs. Those that we placed are movable if their
            owners said so.
      additionalProperties: false
    ReplayWaits:
      type: object
      properties:
        size:
          type: string
        jobs:
          type: integer
        mean_s:
          type: integer
        p95_s:
          type: integer
      required:
      - jobs
      - mean_s
      - p95_s
      - size
    Report:
      type: object
      properties:
        period:
          type: string
          description: '`dates` if `first_day` was given.'
        gpu_type:
          type: string
          description: If given, teams, users, idle jobs and waits are empty.
        since:
          type: string
          format: date-time
        until:
          type: string
          format: date-time
        slice_sizes:
          type: array
          items:
            type: integer
          description: More than one only if the fleet's default changed.
        fleet:
          $ref: '#/components/schemas/Usage'
        over_time:
          type: array
          items:
            $ref: '#/components/schemas/UsageStep'
          readOnly: true
        racks:
          type: array
          items:
            $ref: '#/components/schemas/RackUsage'
          description: The most fragmented first.
        teams:
          type: array
          items:
            $ref: '#/components/schemas/TeamUsage'
        users:
          type: array
          items:
            $ref: '#/components/schemas/UserUsage'
        idle_jobs:
          type: array
          items:
            $ref: '#/components/schemas/IdleJob'
          description: The 100 with the most idle time, of those that are still kept.
        waits:
          type: array
          items:
            $ref: '#/components/schemas/Waits'
      required:
      - fleet
      - gpu_type
      - idle_jobs
      - over_time
      - period
      - racks
      - since
      - slice_sizes
      - teams
      - until
      - users
      - waits
    ResendRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        delivery:
          type: integer
          minimum: 1
          description: Its id. By default, all the undelivered.
      additionalProperties: false
    Run:
      type: object
      properties:
        attempt:
          type: integer
        waited_s:
          type: number
          format: double
        ran_s:
          type: number
          format: double
        restart_s:
          type: number
          format: double
        lost_s:
          type: number
          format: double
          description: The work since its last checkpoint.
        is_assumed:
          type: boolean
          description: It reported no checkpoint.
        lost_gpu_hours:
          type: number
          format: double
        racks:
          type: array
          items:
            type: string
          description: Where its ranks were launched, by alias or else by name.
        replacements:
          type: array
          items:
            $ref: '#/components/schemas/Replacement'
          description: Ranks that lost a node while the rest ran.
      required:
      - attempt
      - is_assumed
      - lost_gpu_hours
      - lost_s
      - racks
      - ran_s
      - replacements
      - restart_s
      - waited_s
    Server:
      type: object
      properties:
        name:
          type: string
        gpu_type:
          type: string
        gpus:
          type: integer
      required:
      - gpu_type
      - gpus
      - name
    Shape:
      type: object
      properties:
        nodes:
          type: integer
        slice_nodes:
          type: integer
        gpus:
          type: integer
        shares_node:
          type: boolean
      required:
      - gpus
      - nodes
      - shares_node
      - slice_nodes
    Signal:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        node:
          type: string
          nullable: true
        source:
          enum:
          - alertmanager
          - event
          - backend
          - operator
          - condition
          type: string
          x-spec-enum-id: 7772d374e70e9a11
        host:
          type: string
          description: The name as it was sent.
          maxLength: 300
        kind:
          type: string
          maxLength: 100
        xid:
          type: integer
          minimum: 0
          nullable: true
        detail:
          type: string
        alarm:
          enum:
          - record
          - take_out
          - link_fault
          - link_error
          - link_echo
          - fabric
          - not_ready
          type: string
          x-spec-enum-id: 45c842d05abd3b89
        in_window:
          type: boolean
          description: It came during maintenance.
        outcome:
          enum:
          - waiting
          - acted
          - noted
          - cleared
          - late
          - unknown_node
          type: string
          x-spec-enum-id: 31c10d5064e7d04f
        at:
          type: string
          format: date-time
        received_at:
          type: string
          format: date-time
        resolved_at:
          type: string
          format: date-time
          nullable: true
        incident:
          type: integer
          nullable: true
      required:
      - alarm
      - at
      - detail
      - host
      - id
      - in_window
      - incident
      - kind
      - node
      - outcome
      - received_at
      - resolved_at
      - source
      - xid
    SliceSize:
      type: object
      properties:
        slice_nodes:
          type: integer
        usable_nodes:
          type: integer
        usable_gpus:
          type: integer
        share:
          type: number
          format: double
          description: Of the installed nodes.
      required:
      - share
      - slice_nodes
      - usable_gpus
      - usable_nodes
    Span:
      type: object
      properties:
        spent:
          enum:
          - waiting
          - restarting
          - running
          - lost
          type: string
          x-spec-enum-id: 7b609f79d596ead8
        seconds:
          type: number
          format: double
        attempt:
          type: integer
          nullable: true
      required:
      - attempt
      - seconds
      - spent
    Spares:
      type: object
      properties:
        wanted:
          type: integer
          description: 0 unless the rack runs a large slice.
        idle:
          type: array
          items:
            type: string
          readOnly: true
        lent:
          type: array
          items:
            $ref: '#/components/schemas/Loan'
        missing:
          type: integer
      required:
      - idle
      - lent
      - missing
      - wanted
    Tally:
      type: object
      properties:
        new:
          type: integer
        repeated:
          type: integer
        resolved:
          type: integer
        late:
          type: integer
        unknown_node:
          type: integer
      required:
      - late
      - new
      - repeated
      - resolved
      - unknown_node
    Team:
      type: object
      properties:
        name:
          type: string
          maxLength: 100
        quota_gpus:
          type: integer
          minimum: 0
          nullable: true
          title: Quota in GPUs
          description: The most that its jobs may hold at once, preemptible ones aside.
            Empty for no limit.
        priority_limit:
          type: integer
          minimum: 0
          nullable: true
          description: The highest priority that submitters may give its jobs. Empty
            for no limit.
      required:
      - name
      - priority_limit
      - quota_gpus
    TeamRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        quota_gpus:
          type: integer
          minimum: 0
          nullable: true
          description: The most GPUs that its jobs may hold at once. Null for no limit.
        priority_limit:
          type: integer
          minimum: 0
          nullable: true
          description: The highest priority that submitters may give its jobs. Null
            for no limit.
        name:
          type: string
          minLength: 1
          maxLength: 100
      required:
      - name
      additionalProperties: false
    TeamUsage:
      type: object
      properties:
        team:
          type: string
        usage:
          $ref: '#/components/schemas/Usage'
        share:
          type: number
          format: double
          description: Of all that the teams had.
        reserved_idle_gpu_hours:
          type: number
          format: double
          description: Reserved for it, and used by nobody. Part of the fleet's held.
      required:
      - reserved_idle_gpu_hours
      - share
      - team
      - usage
    TicketRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        ticket_url:
          type: string
          description: http or https. Empty removes it.
          maxLength: 2000
      required:
      - ticket_url
      additionalProperties: false
    Timeline:
      type: object
      properties:
        runs:
          type: array
          items:
            $ref: '#/components/schemas/Run'
        spans:
          type: array
          items:
            $ref: '#/components/schemas/Span'
          description: In order, with no gap and no overlap.
        totals_s:
          type: object
          additionalProperties:
            type: number
            format: double
          description: By how it was spent.
      required:
      - runs
      - spans
      - totals_s
    Token:
      type: object
      properties:
        id:
          type: integer
          readOnly: true
        user:
          type: string
        name:
          type: string
          description: What it is for.
          maxLength: 100
        hint:
          type: string
          readOnly: true
          description: Its first characters.
        state:
          enum:
          - active
          - expired
          - revoked
          type: string
          x-spec-enum-id: 74653d8455011918
        created_at:
          type: string
          format: date-time
          readOnly: true
        expires_at:
          type: string
          format: date-time
          nullable: true
          description: Empty for never.
        revoked_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        last_used_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
          description: To within a minute.
      required:
      - created_at
      - expires_at
      - hint
      - id
      - last_used_at
      - name
      - revoked_at
      - state
      - user
    TokenRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          default: ''
          description: What it is for.
          maxLength: 100
        expires_at:
          type: string
          format: date-time
          nullable: true
          description: No later than the caller's own token.
        user:
          type: string
          minLength: 1
          description: Admins may name someone else.
          maxLength: 150
      additionalProperties: false
    TrackRecord:
      type: object
      description: Totals for the plans that ran, and ended in the last `days`.
      properties:
        days:
          type: integer
        plans:
          type: integer
        automatic:
          type: integer
        aborted:
          type: integer
        promised_slices:
          type: integer
        real_slices:
          type: integer
        moves:
          type: integer
        spent_gpu_hours:
          type: number
          format: double
      required:
      - aborted
      - automatic
      - days
      - moves
      - plans
      - promised_slices
      - real_slices
      - spent_gpu_hours
    Usage:
      type: object
      properties:
        gpu_hours:
          $ref: '#/components/schemas/GpuHours'
        restart_gpu_hours:
          type: number
          format: double
          description: Part of working.
        lost_gpu_hours:
          type: number
          format: double
          description: Part of working.
        observed_gpu_hours:
          type: number
          format: double
          description: Part of working. No restart or lost work is counted for it.
        measured_gpu_hours:
          type: number
          format: double
          description: 'Of working and split: its activity was read. Not kept by rack
            or type.'
        idle_gpu_hours:
          type: number
          format: double
          nullable: true
          description: Part of measured. Null if nothing was measured.
        usable_ratio:
          type: number
          format: double
        fragmentation:
          type: number
          format: double
      required:
      - fragmentation
      - gpu_hours
      - idle_gpu_hours
      - lost_gpu_hours
      - measured_gpu_hours
      - observed_gpu_hours
      - restart_gpu_hours
      - usable_ratio
    UsageStep:
      type: object
      properties:
        start:
          type: string
          format: date-time
        usage:
          $ref: '#/components/schemas/Usage'
      required:
      - start
      - usage
    User:
      type: object
      properties:
        username:
          type: string
          description: Required. 150 characters or fewer. Letters, digits and @/./+/-/_
            only.
          pattern: ^[\w.@+-]+$
          maxLength: 150
        role:
          enum:
          - reporter
          - viewer
          - submitter
          - operator
          - admin
          type: string
          x-spec-enum-id: e928cd18d4534fe9
        teams:
          type: array
          items:
            type: string
          readOnly: true
        is_active:
          type: boolean
          title: Active
          description: Designates whether this user should be treated as active. Unselect
            this instead of deleting accounts.
        last_login:
          type: string
          format: date-time
          nullable: true
      required:
      - is_active
      - last_login
      - role
      - teams
      - username
    UserRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        role:
          enum:
          - reporter
          - viewer
          - submitter
          - operator
          - admin
          type: string
          x-spec-enum-id: e928cd18d4534fe9
          description: A new user is a viewer.
        teams:
          type: array
          items:
            type: string
            minLength: 1
            maxLength: 100
          maxItems: 500
        is_active:
          type: boolean
          description: False ends their sessions and tokens.
        username:
          type: string
          minLength: 1
          maxLength: 150
      required:
      - username
      additionalProperties: false
    UserUsage:
      type: object
      properties:
        user:
          type: string
          description: A name here or on the cluster. Empty if it is not known.
        usage:
          $ref: '#/components/schemas/Usage'
        share:
          type: number
          format: double
          description: Of all that the users had.
      required:
      - share
      - usage
      - user
    Waits:
      type: object
      properties:
        size:
          type: string
        jobs:
          type: integer
        median_s:
          type: integer
        p95_s:
          type: integer
        longest_s:
          type: integer
      required:
      - jobs
      - longest_s
      - median_s
      - p95_s
      - size
    Webhook:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        url:
          type: string
          pattern: ^https?://[^\W_][\w.:-]*([/?][!-~]*)?$
          maxLength: 2000
        events:
          type: array
          items:
            enum:
            - job.submitted
            - job.started
            - job.stopping
            - job.recovered
            - job.requeued
            - job.succeeded
            - job.failed
            - job.cancelled
            - job.idle
            - incident.opened
            - incident.ended
            type: string
            x-spec-enum-id: d4bf19ae14f08b93
          maxItems: 11
        is_active:
          type: boolean
          title: Active
          description: It never hears of what it missed.
        state:
          enum:
          - 'off'
          - untried
          - working
          - failing
          type: string
          x-spec-enum-id: fbdd6e92c23a703a
          readOnly: true
        problem:
          type: string
          readOnly: true
          description: Why the latest try failed, if it did.
        retry_at:
          type: string
          format: date-time
          readOnly: true
          nullable: true
        waiting:
          type: integer
          readOnly: true
          description: Events still to be sent.
        undelivered:
          type: integer
          readOnly: true
          description: Events given up, and not dismissed.
      required:
      - is_active
      - name
      - problem
      - retry_at
      - state
      - undelivered
      - url
      - waiting
    WebhookRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        name:
          type: string
          minLength: 1
          maxLength: 50
          pattern: ^[-a-zA-Z0-9_]+$
        url:
          type: string
          minLength: 1
          pattern: ^https?://[^\W_][\w.:-]*([/?][!-~]*)?$
          maxLength: 2000
        events:
          type: array
          items:
            enum:
            - job.submitted
            - job.started
            - job.stopping
            - job.recovered
            - job.requeued
            - job.succeeded
            - job.failed
            - job.cancelled
            - job.idle
            - incident.opened
            - incident.ended
            type: string
            x-spec-enum-id: d4bf19ae14f08b93
          maxItems: 11
        is_active:
          type: boolean
          title: Active
          description: It never hears of what it missed.
      required:
      - name
      - url
      additionalProperties: false
    Whereabouts:
      type: object
      properties:
        kind:
          type: string
          description: '`Slurm`, `Pods`, or the kind of a Kubernetes workload.'
        name:
          type: string
        command:
          type: string
          description: Lists our pods or Slurm job, and is empty once they have ended.
            For a cluster's own job, it finds the logs.
      required:
      - command
      - kind
      - name
    Xid:
      type: object
      properties:
        xid:
          type: integer
          maximum: 9999
          minimum: 0
        action:
          enum:
          - record
          - take_out
          - link_fault
          - link_error
          - link_echo
          - as_asked
          type: string
          x-spec-enum-id: 0b956ccee09c9d17
        note:
          type: string
          maxLength: 200
      required:
      - action
      - note
      - xid
    XidList:
      type: object
      properties:
        results:
          type: array
          items:
            $ref: '#/components/schemas/Xid'
        next:
          type: string
          nullable: true
      required:
      - next
      - results
    XidRequest:
      type: object
      description: Refuses text that cannot be stored, and unknown fields, which would
        be dropped in silence.
      properties:
        action:
          enum:
          - record
          - take_out
          - link_fault
          - link_error
          - link_echo
          - as_asked
          type: string
          x-spec-enum-id: 2e15ef6b94f26a6e
        note:
          type: string
          default: ''
          maxLength: 200
      required:
      - action
      additionalProperties: false
  securitySchemes:
    jobToken:
      type: http
      scheme: bearer
      description: '`RACKCONSOLE_JOB_TOKEN`, from a rank''s environment.'
    token:
      type: http
      scheme: bearer
      description: '`rackconsole token USER` makes one.'
