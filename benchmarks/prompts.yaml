# Made up and model-labelled: notes that a coding agent might keep, each with prompts that it bears on,
# and prompts that none of them bears on.
notes:
  auth-jwt-pattern:
    - JWT with refresh tokens and blacklist
    - how should we revoke a user's token?
    - add authentication to the admin API
  rate-limiting:
    - Rate limits use a token bucket in Redis, 100 requests a minute for each API key.
    - how did we handle rate limiting?
    - clients are getting throttled with 429s, where is the limit set?
  pool-exhausted:
    - Checkout went down at 02:10 because the Postgres connection pool ran out after deploy 41.
    - why did checkout fail last night?
    - we are running out of database connections again
  flaky-upload-test:
    - tests/test_upload.py is flaky because it depends on the order of os.listdir; sort the names.
    - fix test_upload.py
    - the upload test fails only sometimes on CI, can you look into it and make it reliable?
  use-uv:
    - Install Python packages with uv, never pip; pip breaks the lock file.
    - pip install requests and add it to the project
    - how do I add a Python dependency?
  migrations:
    - Database migrations must be backwards compatible; add a column first and drop the old one a release later.
    - rename the email column in the users table with a migration
    - is it safe to drop this column?
  money-as-cents:
    - Money is stored as integer cents. Floats caused rounding errors in invoices.
    - invoice totals are off by a cent
    - what type should the price field have for money?
  webhook-retries:
    - Stripe sends webhooks more than once, so handlers check the event id before acting.
    - a customer was credited twice by the Stripe webhook
    - write a handler for the refund webhook
  timezones:
    - All timestamps are stored in UTC and converted to the user's time zone only in the browser.
    - dates are shown in the wrong time zone
    - should I save local time or UTC?
  parse-config:
    - parse_config raises KeyError when the YAML file has no database section; pass defaults first.
    - "KeyError: 'database' when the service starts"
    - refactor parse_config so that it is shorter, and while you are there tidy the imports and add docstrings
  docker-cache:
    - Copy the lock file before the source in the Dockerfile, or every build reinstalls all dependencies.
    - the docker build is really slow
    - speed up our image builds by caching layers
  feature-flags:
    - New features ship behind LaunchDarkly flags, which are removed within two sprints.
    - put the new dashboard behind a feature flag
    - when do we clean up old flags?
  no-pii-logs:
    - Never log email addresses or card numbers; the log pipeline is read by a third party.
    - add logging of the customer's email when payment fails
    - what personal data may go in logs?
  queue-choice:
    - We chose SQS over Kafka for background jobs because nobody wants to run brokers.
    - should we move the jobs to Kafka?
    - which message queue do we use and why?
  cors:
    - The API allows only app.example.com as a CORS origin; previews go through the proxy.
    - the browser blocks requests from the preview site with a cross-origin error
    - CORS
  cache-stampede:
    - The product cache stampeded when keys expired together; expiry times now have random jitter.
    - set a TTL for the category cache
    - load spikes every hour when cached entries expire
  release-process:
    - Releases are cut from main on Tuesdays by pushing a version tag; never deploy on Friday.
    - cut a release
    - can I deploy this on Friday?
  reset-error:
    - ConnectionResetError from the search service means its idle timeout closed the socket; enable keep-alive.
    - "Traceback (most recent call last): File client.py, line 40, in fetch ConnectionResetError: [Errno 104]"
    - sockets to the search service keep getting closed
  react-state:
    - The frontend keeps server data in React Query and has no Redux store.
    - add a Redux slice for orders
    - how do we manage state in the frontend?
  image-resize:
    - Thumbnails are made by a Lambda with libvips; Pillow ran out of memory on large photos.
    - generate a bigger thumbnail size
    - resizing big images crashes with out of memory
unrelated:
  - "yes"
  - "no"
  - ok
  - continue
  - go ahead
  - thanks!
  - hello
  - try again
  - looks good to me
  - undo that
  - do it
  - what do you think?
  - why?
  - explain this code
  - summarise what you just did
  - make it shorter
  - commit this
  - show me the diff
  - fix the typo in the heading
  - what is the capital of Australia?
  - give me a recipe for banana bread
  - write a haiku about autumn
  - who won the football world cup in 2018?
  - translate good morning into French
  - how far away is the moon?
  - recommend a science fiction novel
  - what time does the pharmacy close?
  - how do I repot a fern?
  - plan a three day trip to Lisbon
  - how much water should I drink in a day?
  - tell me a joke
  - explain how vaccines work
  - what are the rules of chess?
  - write a function that reverses a linked list
  - explain the borrow checker in Rust
  - centre this div vertically
  - change the button colour to green
  - write a regular expression for Dutch postcodes
  - what is the difference between a process and a thread?
  - implement quicksort in Haskell
  - how do I exit vim?
  - plot a histogram of these numbers with matplotlib
  - train a small neural network on MNIST
  - add a dark mode toggle to the settings page
  - squash my last three commits
  - what does the volatile keyword do in C?
  - write a shader that draws water
  - solve this sudoku with backtracking
  - make the footer links open in a new tab
  - draft an announcement for the office party
  - convert this table to LaTeX
  - blink an LED on an Arduino
  - what is a monad?
  - rename the variable x to count
  - add a keyboard shortcut for closing the dialog
  - compute the first twenty prime numbers
  - sort this list alphabetically
  - set up a Swift playground on my iPad
  - how does Dijkstra's algorithm work?
  - add an MIT licence
