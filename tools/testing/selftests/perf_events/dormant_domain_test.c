// SPDX-License-Identifier: GPL-2.0
/* Dormant events that count for a whole core or package, a "domain". */
#include "../kselftest_harness.h"
#include "lib/dormant.h"
#include "lib/ring.h"

/* The emulated PMU's counters have constant rates, which differ from domain to domain. */
#define LEAF_RATES	0x40000202

/* More than the registers' steps and the clocks' drift come to in PAUSE_US */
#define SLACK		1.02

struct kind {
	const char *pmu, *other_pmu, *siblings;
	__u64 config;
};

#define CORE		.siblings = "thread_siblings_list"
#define PACKAGE		.siblings = "package_cpus_list"
#define ENERGY		.pmu = "power", .config = 2, PACKAGE
#define UNCORE_CLOCK	.pmu = "uncore_cncu", .other_pmu = "uncore_cbox_0", .config = 0xff, PACKAGE

FIXTURE(domain) {
	/* The domain of the last CPU, lowest first */
	int cpu[CPU_SETSIZE], nr;
	int first, last;
	struct perf_event_attr attr;
};

FIXTURE_VARIANT(domain) { struct kind kind; };
FIXTURE_VARIANT_ADD(domain, core_c6) { { .pmu = "cstate_core", .config = 2, CORE } };
FIXTURE_VARIANT_ADD(domain, package_c6) { { .pmu = "cstate_pkg", .config = 2, PACKAGE } };
FIXTURE_VARIANT_ADD(domain, energy) { { ENERGY } };
FIXTURE_VARIANT_ADD(domain, uncore_clock) { { UNCORE_CLOCK } };

/* Fill in @self from its last CPU. Returns why the tests cannot run, or NULL. */
static const char *find_domain(struct _test_data_domain *self, const struct kind *kind)
{
	const char *pmu = kind->pmu;
	char list[PATH_MAX];

	if (pmu_type(pmu) < 0 && kind->other_pmu)
		pmu = kind->other_pmu;
	if (pmu_type(pmu) < 0)
		return "no such PMU";

	self->attr = pmu_attr(pmu, kind->config);
	if (!can_open(self->attr, -1, 0))
		return "cannot open the event";

	snprintf(list, sizeof(list), CPU_SYSFS "/cpu%d/topology/%s", self->last, kind->siblings);
	for (int cpu = 0; cpu <= self->last; cpu++) {
		if (cpu_list_has(list, cpu))
			self->cpu[self->nr++] = cpu;
	}
	self->first = self->cpu[0];
	if (self->nr < 2 || !self->first)
		return "needs a domain of two CPUs or more, without CPU 0";
	return NULL;
}

static int domain_down(struct _test_data_domain *self)
{
	for (int i = 0; i < self->nr; i++) {
		if (cpu_down(self->cpu[i]))
			return -1;
	}
	return 0;
}

static void domain_restore(struct _test_data_domain *self)
{
	/* So that the first CPU stands for the domain again */
	if (self->nr > 1 && self->first && !cpu_up(self->first)) {
		for (int i = 1; i < self->nr; i++)
			cpu_down(self->cpu[i]);
	}
	cpus_restore();
}

FIXTURE_SETUP(domain)
{
	const char *why = dormant_prepare(&self->last) ?: find_domain(self, &variant->kind);

	if (why)
		SKIP(return, "%s", why);

	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "0"));
	self->attr.dormant = 1;
}

FIXTURE_TEARDOWN(domain)
{
	domain_restore(self);
}

/* A reading, and the time on either side of it */
struct stamped {
	struct reading r;
	__u64 before, after;
};

/* The least disturbed of several */
static struct stamped take(int fd)
{
	struct stamped best = { .after = -1 };

	for (int i = 0; i < 10; i++) {
		struct stamped now = { .before = clock_ns(CLOCK_MONOTONIC_RAW) };

		if (read_event(fd, &now.r))
			break;
		now.after = clock_ns(CLOCK_MONOTONIC_RAW);
		if (now.after - now.before < best.after - best.before)
			best = now;
	}
	return best;
}

/* Counts for each nanosecond */
struct rate {
	double least, most;
	bool runs;
};

static struct rate rate_of(int fd)
{
	struct stamped first = take(fd), last;
	double count;

	usleep(PAUSE_US * 2);
	last = take(fd);
	count = last.r.count - first.r.count;

	return (struct rate){
		.least = count / (last.after - first.before) / SLACK,
		.most = count / (last.before - first.after) * SLACK,
		.runs = last.r.running > first.r.running,
	};
}

static bool counts_at(int fd, struct rate want)
{
	struct rate rate = rate_of(fd);

	if (!rate.runs || !have_emulated_pmu(LEAF_RATES))
		return rate.runs;

	return rate.least > 0 && rate.least <= want.most && rate.most >= want.least;
}

/* Since @then it has gained no more than the time allows. */
static bool has_not_jumped(int fd, struct stamped then, struct rate rate)
{
	struct stamped now = take(fd);

	return now.r.count >= then.r.count &&
	       (!have_emulated_pmu(LEAF_RATES) ||
		now.r.count - then.r.count <= rate.most * (now.after - then.before));
}

static struct rate rate_on(struct perf_event_attr attr, int cpu)
{
	int fd = perf_open(&attr, -1, cpu, -1, 0);
	struct rate rate = rate_of(fd);

	close(fd);
	return rate;
}

static bool has_status(int fd, __u32 flags, __u64 wakes)
{
	struct perf_dormant_status status;

	return !read_status(fd, &status) && status.flags == flags && status.wakes == wakes &&
	       !status.dormant_ns == (!wakes && flags != PERF_DORMANT_PARKED);
}

static void check_cycles(struct __test_metadata *_metadata, struct _test_data_domain *self)
{
	struct rate rate = rate_on(self->attr, self->first);
	int fd = perf_open(&self->attr, -1, self->first, -1, 0);

	ASSERT_LE(0, fd);

	/* On another CPU than it was parked on, and then on the same */
	for (int cycle = 0; cycle < 2; cycle++) {
		struct stamped parked;

		ASSERT_EQ(0, domain_down(self));
		EXPECT_TRUE(stands_still(fd));
		EXPECT_TRUE(has_status(fd, PERF_DORMANT_PARKED, cycle));
		parked = take(fd);

		ASSERT_EQ(0, cpu_up(self->first));
		EXPECT_TRUE(counts_at(fd, rate));
		EXPECT_TRUE(has_not_jumped(fd, parked, rate));
		EXPECT_TRUE(has_status(fd, 0, cycle + 1));
	}

	ASSERT_EQ(0, cpu_up(self->last));
	EXPECT_TRUE(counts_at(fd, rate));
	EXPECT_TRUE(has_status(fd, 0, 2));
}

TEST_F(domain, wakes_on_the_first_cpu_to_return)
{
	check_cycles(_metadata, self);
}

TEST_F(domain, survives_by_the_sysctl)
{
	ASSERT_EQ(0, write_file(DORMANT_SYSCTL, "1"));
	self->attr.dormant = 0;
	check_cycles(_metadata, self);
}

TEST_F(domain, dies_without_either)
{
	int fd;

	self->attr.dormant = 0;
	fd = perf_open(&self->attr, -1, self->first, -1, 0);
	EXPECT_TRUE(has_status(fd, PERF_DORMANT_MORTAL, 0));

	ASSERT_EQ(0, domain_down(self));
	EXPECT_FALSE(can_open(self->attr, -1, self->first));
	ASSERT_EQ(0, cpu_up(self->first));
	EXPECT_TRUE(stands_still(fd));
	EXPECT_TRUE(has_status(fd, PERF_DORMANT_DEAD, 0));
}

TEST_F(domain, migrates_from_any_cpu)
{
	struct rate rate = rate_on(self->attr, self->first);
	int fd = perf_open(&self->attr, -1, self->last, -1, 0);

	ASSERT_EQ(0, cpu_down(self->last));
	EXPECT_TRUE(counts_at(fd, rate));
	ASSERT_EQ(0, cpu_up(self->last));
	ASSERT_EQ(0, cpu_down(self->first));
	EXPECT_TRUE(counts_at(fd, rate));
	EXPECT_TRUE(has_status(fd, 0, 0));
}

TEST_F(domain, stays_disabled)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct rate rate = rate_on(self->attr, self->first);
	int leader, on, off;

	self->attr.disabled = 1;
	leader = perf_open(&self->attr, -1, self->first, -1, 0);
	on = perf_open(&clock, -1, self->first, leader, 0);
	clock.disabled = 1;
	off = perf_open(&clock, -1, self->first, leader, 0);

	ASSERT_EQ(0, cpu_down(self->first));
	EXPECT_TRUE(stands_still(leader));
	ASSERT_EQ(0, domain_down(self));
	ASSERT_EQ(0, cpu_up(self->first));
	EXPECT_EQ(0, read_count(leader));
	EXPECT_EQ(0, read_count(on));

	ASSERT_EQ(0, cpu_down(self->first));
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, cpu_up(self->last));
	EXPECT_TRUE(counts_at(leader, rate));
	EXPECT_LT(0, read_count(on));
	EXPECT_EQ(0, read_count(off));
}

TEST_F(domain, sibling_keeps_the_times_of_its_leader)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct reading leaders, siblings;
	int leader, sibling;

	/* Contexts that are in use, and whose clocks nobody looks at */
	for (int i = 1; i < self->nr; i++)
		ASSERT_LE(0, perf_open(&clock, -1, self->cpu[i], -1, 0));

	self->attr.disabled = 1;
	leader = perf_open(&self->attr, -1, self->first, -1, 0);
	sibling = perf_open(&clock, -1, self->first, leader, 0);
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
	ASSERT_EQ(0, cpu_down(self->first));
	ASSERT_EQ(0, ioctl(leader, PERF_EVENT_IOC_DISABLE, 0));

	ASSERT_EQ(0, read_event(leader, &leaders));
	ASSERT_EQ(0, read_event(sibling, &siblings));
	EXPECT_EQ(leaders.enabled, siblings.enabled);
	EXPECT_EQ(leaders.running, siblings.running);
}

TEST_F(domain, opens_on_an_offline_cpu)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	struct rate rate = rate_on(self->attr, self->first);
	int fd;

	ASSERT_EQ(0, cpu_down(self->first));
	fd = perf_open(&self->attr, -1, self->first, -1, 0);
	ASSERT_EQ(0, close(perf_open(&clock, -1, self->first, fd, 0)));
	EXPECT_TRUE(counts_at(fd, rate));
	EXPECT_TRUE(has_status(fd, 0, 0));
	close(fd);

	ASSERT_EQ(0, domain_down(self));
	fd = perf_open(&self->attr, -1, self->first, -1, 0);
	EXPECT_EQ(0, read_count(fd));
	EXPECT_TRUE(has_status(fd, PERF_DORMANT_PARKED, 0));

	/* A CPU of another domain does not take it. */
	if (self->first > 1) {
		ASSERT_EQ(0, cpu_cycle(self->first - 1));
		EXPECT_TRUE(has_status(fd, PERF_DORMANT_PARKED, 0));
	}

	ASSERT_EQ(0, cpu_up(self->last));
	EXPECT_TRUE(counts_at(fd, rate));
	EXPECT_TRUE(has_status(fd, 0, 1));
}

static bool next_record_is(struct perf_event_mmap_page *ring, int cpu, __u32 flags)
{
	static struct record record;
	struct perf_record_dormant *dormant = (void *)&record;

	return ring_next(ring, &record) && record.header.type == PERF_RECORD_DORMANT &&
	       dormant->cpu == cpu && dormant->flags == flags;
}

TEST_F(domain, records_the_park_and_the_wake)
{
	struct perf_event_mmap_page *ring;

	self->attr.dormant_records = 1;
	ring = ring_map(perf_open(&self->attr, -1, self->first, -1, 0), 1);
	ASSERT_NE(NULL, ring);

	ASSERT_EQ(0, domain_down(self));
	ASSERT_EQ(0, cpu_up(self->first));
	ASSERT_EQ(0, cpu_up(self->last));

	EXPECT_TRUE(next_record_is(ring, self->last, PERF_DORMANT_PARKED));
	EXPECT_TRUE(next_record_is(ring, self->first, 0));
	EXPECT_EQ(0, ring_count(ring, PERF_RECORD_DORMANT));
}

/* The ring goes along with the event that leaves, and cannot be written from two CPUs. */
TEST_F(domain, takes_its_ring_from_a_parked_cpu)
{
	struct perf_event_attr clock = as_dormant(software_attr(PERF_COUNT_SW_CPU_CLOCK));
	int fd, other, unrelated;

	for (int i = 1; i < self->nr; i++)
		ASSERT_EQ(0, cpu_down(self->cpu[i]));

	fd = perf_open(&self->attr, -1, self->first, -1, 0);
	other = perf_open(&clock, -1, self->first, -1, 0);
	unrelated = perf_open(&clock, -1, self->first, -1, 0);
	ASSERT_NE(NULL, ring_map(fd, 1));
	ASSERT_EQ(0, ioctl(other, PERF_EVENT_IOC_SET_OUTPUT, fd));

	ASSERT_EQ(0, cpu_cycle(self->first));
	EXPECT_TRUE(has_status(other, 0, 1));

	ASSERT_EQ(0, cpu_down(self->first));
	ASSERT_EQ(0, cpu_up(self->last));
	ASSERT_EQ(0, cpu_up(self->first));
	EXPECT_TRUE(has_status(fd, 0, 2));
	EXPECT_TRUE(has_status(unrelated, 0, 2));
	EXPECT_TRUE(has_status(other, PERF_DORMANT_DEAD, 0));
}

TEST_F(domain, survives_suspend)
{
	const char *why = sleep_prepare(SLEEP_S3);
	int cpus[] = { 0, self->first }, fd[2];
	struct stamped awake[2];
	struct rate rate[2];

	if (why)
		SKIP(return, "%s", why);

	for (int i = 0; i < 2; i++) {
		fd[i] = perf_open(&self->attr, -1, cpus[i], -1, 0);
		rate[i] = rate_of(fd[i]);
		awake[i] = take(fd[i]);
	}

	ASSERT_EQ(0, sleep_once(SLEEP_S3));

	for (int i = 0; i < 2; i++) {
		EXPECT_TRUE(has_not_jumped(fd[i], awake[i], rate[i])) TH_LOG("CPU %d", cpus[i]);
		EXPECT_TRUE(counts_at(fd[i], rate[i])) TH_LOG("CPU %d", cpus[i]);
		EXPECT_TRUE(has_status(fd[i], 0, 1)) TH_LOG("CPU %d", cpus[i]);
	}
}

/* What holds of any event, and so can be tried on a kernel that has no dormant ones */
FIXTURE(plain) { struct _test_data_domain domain; };

FIXTURE_VARIANT(plain) { struct kind kind; };
FIXTURE_VARIANT_ADD(plain, uncore_clock) { { UNCORE_CLOCK } };
FIXTURE_VARIANT_ADD(plain, energy) { { ENERGY } };

FIXTURE_SETUP(plain)
{
	const char *why;

	self->domain.last = last_cpu(&found_online);
	why = find_domain(&self->domain, &variant->kind);
	if (why)
		SKIP(return, "%s", why);

	ASSERT_EQ(0, pin_to_cpu(0, 0));
}

FIXTURE_TEARDOWN(plain)
{
	domain_restore(&self->domain);
}

TEST_F(plain, migrates_disabled)
{
	struct _test_data_domain *domain = &self->domain;
	int fd;

	domain->attr.disabled = 1;
	fd = perf_open(&domain->attr, -1, domain->first, -1, 0);

	ASSERT_EQ(0, cpu_down(domain->first));
	EXPECT_TRUE(stands_still(fd));
	EXPECT_EQ(0, read_count(fd));
}

TEST_F(plain, boot_package_counts_after_suspend)
{
	const char *why = sleep_prepare(SLEEP_S3);
	struct rate rate;

	if (why)
		SKIP(return, "%s", why);

	rate = rate_on(self->domain.attr, 0);
	ASSERT_EQ(0, sleep_once(SLEEP_S3));
	EXPECT_TRUE(counts_at(perf_open(&self->domain.attr, -1, 0, -1, 0), rate));
}

TEST_F(plain, offline_package_refuses_an_open)
{
	struct _test_data_domain *domain = &self->domain;

	ASSERT_EQ(0, domain_down(domain));
	EXPECT_FALSE(can_open(domain->attr, -1, domain->first));
}

/* Needs a boot with maxcpus=. */
TEST(cpu_that_never_ran_has_no_domain)
{
	int cpu = last_cpu(&found_offline);

	if (cpu < 0 || pmu_type("power") < 0 || !can_open(pmu_attr("power", 2), -1, 0))
		SKIP(return, "needs energy counters, and a CPU that maxcpus= has left out");

	ASSERT_FALSE(can_open(as_dormant(pmu_attr("power", 2)), -1, cpu));
	EXPECT_EQ(ENODEV, errno);
}

int main(int argc, char **argv)
{
	dormant_supervise();
	return test_harness_run(argc, argv);
}
